-- 200 tables, each with the same :rows order lines.
\ir ../table.sql
select format('create table small_%1$s (like lineitem including indexes); insert into small_%1$s table lineitem', n)
from generate_series(1, 200) as n
\gexec

drop table lineitem;
vacuum (freeze, analyze);
