create table products (sku text primary key, cents int not null);
insert into products values ('7', 1000), ('8', 2500);

create table charges (key text primary key, customer text not null, cents int not null);
