/** Rows of activity_hours for counterparties that traded once in each minute of a span. `ids` selects them. */
export const steadyHours = (ids, from, to) => `
  insert into activity_hours select id, hour, trades from (${ids}) party (id), (
    select date_trunc('hour', minute, 'UTC') as hour,
      string_agg(int4send((date_part('epoch', minute) / 60)::int) || int4send(1), '') as trades
    from generate_series(date_trunc('minute', ${from}), ${to}, '1 minute') minute group by 1
  ) hours`;
