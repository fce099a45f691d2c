\ir ../table.sql
alter table lineitem drop constraint lineitem_pkey;
