create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000)
insert into t select i, printf('row %d of the table', i * 7919 % 100003), i * 0.5 from n;
create index tb on t(b);
select count(distinct upper(b)), sum(length(replace(b, 'row', 'x'))) from t;
select count(*) from t x join t y on x.b = y.b;
drop table t;
