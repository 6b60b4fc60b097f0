// readState answers a query from the page's own data, so it runs in the page's
// world. It gives null for a path that is not there.
function readState(query, from = {value: window}) {
  let rows = [from];
  for (const step of query.path) {
    const next = [];
    for (const {key, value} of rows) {
      if (step === '$key') {
        next.push({value: key});
      } else if (value === null || typeof value !== 'object') {
        return null;
      } else if (step === '*') {
        next.push(...Object.entries(value).map(([key, value]) => ({key, value})));
      } else if (value[step] === undefined || value[step] === null) {
        return null;
      } else {
        next.push({key: step, value: value[step]});
      }
    }
    rows = next;
  }
  return rows.map(row => query.each
    ? {each: Object.fromEntries(Object.entries(query.each).map(([name, inner]) => [name, readState(inner, row)]))}
    : {text: typeof row.value === 'object' ? JSON.stringify(row.value) : String(row.value)});
}
