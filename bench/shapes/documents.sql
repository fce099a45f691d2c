-- About 5 kB of text, with quotes and line breaks, and 3 kB of JSON a row. psql sets :rows.
-- The JSON keys are of one length, so that jsonb's order is also the alphabet's, which some tools sort by.
create table documents as
select
  n as id,
  'Document ' || n as title,
  (
    select string_agg(md5(n || ':' || line) || ' said "so, 海运" in ' || md5(line || ':' || n), E'\n')
    from generate_series(1, 10 + n % 100) as line
  ) as body,
  (
    select jsonb_build_object('item', jsonb_agg(
      jsonb_build_object('code', md5(n || '/' || item), 'paid', item % 2 = 0, 'size', n * item)
    ))
    from generate_series(1, 10 + n % 60) as item
  ) as payload
from generate_series(1::bigint, :rows) as n;

alter table documents add primary key (id);
vacuum (freeze, analyze) documents;
