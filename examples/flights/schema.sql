create table flights (
    id           bigint generated always as identity primary key,
    icao24       text not null,
    callsign     text not null,
    first_seen   timestamptz not null,
    last_seen    timestamptz not null,
    positions    integer not null,
    max_altitude integer,
    heading      text not null check (heading in ('eastbound', 'westbound')),
    distance_km  double precision not null,
    unique (icao24, callsign, first_seen)
);

create table positions (
    flight_id bigint not null references flights,
    seen      timestamptz not null,
    latitude  double precision not null,
    longitude double precision not null,
    altitude  integer,
    primary key (flight_id, seen)
);
