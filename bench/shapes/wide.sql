-- A key and 199 columns of eight common types. psql sets :rows.
select format(
  'create table wide as select n as id, %s from generate_series(1::bigint, %s) as n',
  string_agg(format('%s as c%s', format(expression, format('abs(hashint8extended(n, %s) / 2)', c)), c), ', ' order by c),
  :rows
)
from generate_series(1, 199) as c
join (values
  (0, '(%s %% 100000)::integer'),
  (1, '%s %% 10000000000'),
  (2, '(%s %% 10000000 * 0.01)::numeric(15, 2)'),
  (3, '(%s %% 100000)::float8 / 100'),
  (4, 'nullif(%s %% 3, 2) = 0'),
  (5, 'date ''1992-01-01'' + (%s %% 2500)::integer'),
  (6, 'timestamp ''2024-01-01'' + %s %% 20000000000000 * interval ''1 microsecond'''),
  (7, '(''v'' || to_hex(%s %% 100000000000))::varchar(20)')
) as kinds (kind, expression) on kind = c % 8
\gexec

alter table wide add primary key (id);
vacuum (freeze, analyze) wide;
