create table orders (
    id    integer primary key,
    item  text    not null,
    cents integer not null
);

insert into orders values (1, 'rope', 1250);
