-- The order lines under a key whose order has nothing to do with where the rows are.
\ir ../table.sql
alter table lineitem alter id type uuid using md5(id::text)::uuid;
vacuum (freeze, analyze) lineitem;
