-- An order-line table of 16 columns and about 150 bytes a row. psql sets :rows.
create function pg_temp.pick(n bigint, salt int, below bigint) returns bigint
  language sql immutable as 'select (hashint8extended(n, salt) & 9007199254740991) % below';

create table lineitem (
  id bigint not null,
  orderkey bigint,
  partkey integer,
  linenumber integer,
  quantity numeric(15, 2),
  price numeric(15, 2),
  discount numeric(15, 2),
  tax double precision,
  returnflag varchar(1),
  urgent boolean,
  shipdate date,
  receiptdate date,
  updated_at timestamp,
  shipinstruct varchar(25),
  shipmode varchar(10),
  comment varchar(44)
);

insert into lineitem
select
  n,
  n / 4,
  pg_temp.pick(n, 1, 130000),
  1 + n % 7,
  1 + pg_temp.pick(n, 2, 50),
  900 + pg_temp.pick(n, 3, 10000000) * 0.01,
  pg_temp.pick(n, 4, 11) * 0.01,
  pg_temp.pick(n, 5, 9)::float8 / 100,
  substr('ANR', 1 + (n % 3)::int, 1),
  n % 5 = 0,
  date '1992-01-01' + pg_temp.pick(n, 6, 2500)::int,
  case when n % 10 > 0 then date '1992-01-01' + pg_temp.pick(n, 7, 2500)::int end,
  timestamp '2024-01-01' + pg_temp.pick(n, 8, 20000000000000) * interval '1 microsecond',
  split_part('DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN', ',', 1 + (n % 4)::int),
  split_part('AIR,RAIL,TRUCK,海运,MAIL', ',', 1 + (n % 5)::int),
  left(md5(n::text), 10 + (n % 22)::int) || ' note'
from generate_series(1::bigint, :rows) as n;

alter table lineitem add primary key (id);
vacuum (freeze, analyze) lineitem;
