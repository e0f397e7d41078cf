// Lets the reader sort and filter the tables of results. Without this script they are plain tables.

const numberAtStart = /^±?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:%|×|–[\d.]+)?$/i;
const comparison = /^([^<>=!]+)(<=|>=|==|!=|=|<|>)(.*)$/;
const byText = new Intl.Collator("en", {numeric: true}).compare;

// Returns null for a cell such as "gpu_oom".
function numberIn(text) {
  const match = numberAtStart.exec(text);
  return match ? Number(match[1]) : null;
}

// "throughput (samples/s)" is called throughput, and "speed-up" speedup.
function nameOf(heading) {
  return heading.replace(/ \(.*/, "").replaceAll("-", "").toLowerCase();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns a test of a row's texts for one word of the filter, or a text that says what is wrong.
function testFor(word, names, rows) {
  const match = comparison.exec(word);
  if (!match) return texts => texts.some(text => text.toLowerCase().includes(word.toLowerCase()));
  const [, name, sign, quoted] = match;
  const column = names.indexOf(nameOf(name));
  if (column < 0) return `there is no column ${name}`;
  const wanted = quoted.replace(/^['"]|['"]$/g, "");
  if (quoted === "") return () => true;
  const bound = numberIn(wanted);
  if (sign.startsWith("=") || sign === "!=") {
    // Where a column has both 2.1 and 2.10, the spelling counts.
    const isSpelt = bound === null || rows.some(row => row.texts[column] === wanted);
    const isEqual = text => (isSpelt ? text === wanted : numberIn(text) === bound);
    return texts => isEqual(texts[column]) !== (sign === "!=");
  }
  if (bound === null) return `${wanted} is no number`;
  return texts => {
    const value = numberIn(texts[column]);
    if (value === null) return false;
    return value === bound ? sign.endsWith("=") : value < bound === sign.startsWith("<");
  };
}

// A click sorts best first, the next one the other way round, and the third restores the order.
function addSorting(body, headings, rows) {
  headings.forEach((heading, column) => {
    if (heading.textContent === "") return;
    const isNumber = heading.classList.contains("number");
    const rises = !isNumber || "axis" in heading.dataset || "lower" in heading.dataset;
    const orders = rises ? ["ascending", "descending"] : ["descending", "ascending"];
    heading.replaceChildren(element("button", {type: "button"}, heading.textContent));
    heading.addEventListener("click", () => {
      const order = orders[orders.indexOf(heading.getAttribute("aria-sort")) + 1];
      for (const other of headings) other.removeAttribute("aria-sort");
      if (order) heading.setAttribute("aria-sort", order);
      const sign = order === "descending" ? -1 : 1;
      // What is missing stays last in either direction.
      const keyed = rows.map(row => {
        const text = row.texts[column];
        const value = isNumber ? numberIn(text) : null;
        return {row, text, value, rank: value !== null ? 0 : text !== "" ? 1 : 2};
      });
      if (order) {
        keyed.sort((a, b) =>
          a.rank - b.rank || sign * (a.rank === 0 ? a.value - b.value : byText(a.text, b.text)));
      }
      body.replaceChildren(...keyed.map(each => each.row.node));
      body.closest(".sortable").scrollTop = 0;
    });
  });
}

function addFiltering(frame, headings, rows) {
  const mostChoices = 50;
  const names = headings.map(heading => nameOf(heading.textContent));
  const menus = [];
  headings.forEach((heading, column) => {
    const values = [...new Set(rows.map(row => row.texts[column]))];
    if (!("axis" in heading.dataset) || values.length < 2 || values.length > mostChoices) return;
    const menu = element("select", {}, ...["all", ...values].map(text => new Option(text)));
    menus.push({menu, column, values, label: element("label", {}, heading.textContent, menu)});
  });
  const figure = headings.findIndex(heading => !("axis" in heading.dataset) && heading.textContent.includes(" ("));
  const example = figure < 0 ? "" : `, or ${names[figure]}>100`;
  const box = element("input", {type: "search", placeholder: `Filter: a word${example}`});
  box.setAttribute("aria-label", "Filter the rows");
  const count = element("output", {});
  const filter = () => {
    const words = box.value.replace(/\s*([<>=!]=?)\s*/g, "$1").split(/\s+|&&/).filter(Boolean);
    const tests = words.map(word => testFor(word, names, rows));
    const problem = tests.find(test => typeof test === "string");
    for (const {menu, column, values} of menus) {
      if (menu.selectedIndex > 0) tests.push(texts => texts[column] === values[menu.selectedIndex - 1]);
    }
    for (const row of rows) row.node.hidden = Boolean(problem) || !tests.every(test => test(row.texts));
    const shown = rows.filter(row => !row.node.hidden).length;
    count.value = problem ?? `${shown} of ${rows.length} rows`;
    count.classList.toggle("problem", Boolean(problem));
  };
  const controls = element("div", {className: "controls"}, ...menus.map(each => each.label), box, count);
  controls.addEventListener("input", filter);
  controls.addEventListener("change", filter);
  frame.before(controls);
  filter();
}

for (const frame of document.querySelectorAll(".sortable")) {
  const body = frame.querySelector("tbody");
  const headings = [...frame.querySelectorAll("th")];
  const rows = [...body.rows].map(node => ({node, texts: [...node.cells].map(cell => cell.textContent)}));
  addFiltering(frame, headings, rows);
  addSorting(body, headings, rows);
}
