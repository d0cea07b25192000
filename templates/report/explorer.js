// Users' names reach the page only as text nodes.
(() => {
  const part = (name) => document.getElementById(`explorer-${name}`);
  const speakers = JSON.parse(part("data").textContent);
  const MOST_GROUPS = 200;
  const speaker = () => speakers[part("speaker").selectedIndex];
  const point = () => speaker().points[part("map").selectedIndex];
  const map = () => point().maps[part("fold").selectedIndex];
  const slashed = (numbers, names = speaker().phonemes) => numbers.map((number) => `/${names[number]}/`).join(" ");

  // Keeps the choice of the same name if there is one.
  function fillMenu(name, options, otherwise = 0) {
    const menu = part(name), kept = options.indexOf(menu.value);
    menu.replaceChildren(...options.map((option) => new Option(option, option)));
    menu.selectedIndex = kept < 0 ? otherwise : kept;
    menu.parentNode.hidden = options.length === 1 && options[0] === "";
  }

  function fillTable(name, rows) {
    part(name).replaceChildren();
    for (const { cells, marked } of rows) {
      const row = part(name).insertRow();
      row.classList.toggle("merged", Boolean(marked));
      for (const cell of cells) row.insertCell().textContent = cell;
    }
  }

  function shape(parent, tag, attributes, text = "") {
    const element = document.createElementNS(part("curve").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  function drawCurve() {
    const svg = part("curve"), { points } = speaker();
    const widest = Math.max(...points.map((each) => each.size)) + 1;
    const highest = Math.max(1, ...points.map((each) => each.value + each.error)) * 1.05;
    const x = (size) => 55 + (835 * size) / widest, y = (value) => 210 - (200 * value) / highest;
    const ticks = (end, most) => {
      const step = [1, 2, 5, 10, 20, 50, 100, 1000].find((each) => end / each <= most);
      return Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
    };
    svg.replaceChildren();
    for (const value of ticks(highest, 6)) {
      shape(svg, "path", { class: "grid", d: `M55 ${y(value)}H890` });
      shape(svg, "text", { x: 40, y: y(value) + 4 }, value);
    }
    for (const size of ticks(widest, 12)) shape(svg, "text", { x: x(size), y: 227 }, size);
    shape(svg, "text", { x: 472, y: 246 }, "Map size (classes)");
    shape(svg, "text", { transform: "translate(14 110) rotate(-90)" }, "Word correctness (%)");
    const line = points.filter((each) => each.kind === "line");
    shape(svg, "polyline", { points: line.map((each) => `${x(each.size)},${y(each.value)}`).join(" ") });
    points.forEach((each, index) => {
      const classes = `point ${each.kind} ${each.improves ? `improves ${each.improves}` : ""}`;
      const mark = shape(svg, "g", { class: classes, transform: `translate(${x(each.size)} ${y(each.value)})` });
      const reach = y(0) - y(each.error);
      shape(mark, "text", { x: Math.min(0, 850 - x(each.size)), y: 24 }, each.name);
      shape(mark, "path", { class: "bar", d: `M0 ${-reach}V${reach}` });
      shape(mark, "circle", { class: "ring", r: 9 });
      if (each.kind === "fixed") shape(mark, "path", { class: "dot", d: "M-4-4h8v8h-8z" });
      else if (each.improves) shape(mark, "path", { class: "dot", d: "M0-6l5.5 10h-11z" });
      else shape(mark, "circle", { class: "dot", r: 3.5 });
      mark.addEventListener("click", () => choose(index));
    });
  }

  function choose(index) {
    part("map").selectedIndex = Math.max(0, Math.min(index, speaker().points.length - 1));
    showPoint();
  }

  function showSpeaker() {
    const { points } = speaker();
    fillMenu("map", points.map((each) => each.name), Math.max(0, points.findIndex((each) => each.best)));
    drawCurve();
    showPoint();
  }

  function showPoint() {
    const svg = part("curve"), chosen = part("map").selectedIndex;
    svg.querySelectorAll(".point").forEach((mark, index) => mark.classList.toggle("chosen", index === chosen));
    Object.assign(svg, { ariaValueNow: chosen, ariaValueMax: speaker().points.length - 1, ariaValueText: point().name });
    part("scores").textContent = `${point().name}${point().best ? ", the best size" : ""}. ${point().scores}, in percent.`;
    fillMenu("fold", point().maps.map((each) => each.fold));
    showMap();
  }

  function showMap() {
    const { names, latex } = speaker(), { of, merge, q } = map();
    const members = (name) => of.flatMap((each, phoneme) => (each === name ? [phoneme] : []));
    const classes = [...new Set(of)].sort((a, b) => names[a].localeCompare(names[b], "en", { numeric: true }));
    const last = merge ? of[merge.flat()[0]] : null;
    part("merge").textContent = merge
      ? `Last merge: ${slashed(merge[0])} + ${slashed(merge[1])} → ${names[last]}, with q = ${q}.`
      : "No merge made this map.";
    fillTable("classes", classes.map((name) => ({ cells: [names[name], slashed(members(name))], marked: name === last })));
    const rows = classes.map((name) => `${latex.names[name]} & ${slashed(members(name), latex.phonemes)} \\\\`);
    const table = ["\\begin{tabular}{lp{0.6\\linewidth}}", "\\toprule", "Viseme & Phonemes \\\\", "\\midrule", ...rows];
    part("latex").href = `data:text/plain;charset=utf-8,${encodeURIComponent([...table, "\\bottomrule", "\\end{tabular}\n"].join("\n"))}`;
    part("latex").download = `map-${speaker().name}-${point().name}.tex`.replaceAll(" ", "-");
    showHomophones();
  }

  function showHomophones() {
    const { lexicon, names } = speaker(), { of } = map(), spellings = new Map();
    for (const [word, ...pronunciations] of lexicon) {
      for (const pronunciation of pronunciations) {
        const spelling = pronunciation.map((phoneme) => names[of[phoneme]]).join(" ");
        spellings.set(spelling, (spellings.get(spelling) ?? new Set()).add(word));
      }
    }
    const groups = [...spellings].map(([spelling, words]) => [spelling, [...words].sort()]).filter(([, words]) => words.length > 1);
    const sought = part("word").value.trim().toLowerCase();
    const found = groups.filter(([, words]) => words.some((word) => word.toLowerCase().startsWith(sought)));
    found.sort((a, b) => b[1].length - a[1].length);
    const count = new Set(groups.flatMap(([, words]) => words)).size;
    const cut = found.length > MOST_GROUPS ? ` The largest ${MOST_GROUPS} groups are shown.` : "";
    part("count").textContent = `${count} of ${lexicon.length} words are spelt like another.${cut}`;
    fillTable("homophones", found.slice(0, MOST_GROUPS).map(([spelling, words]) => ({ cells: [spelling, words.join(" ")] })));
  }

  part("speaker").addEventListener("change", showSpeaker);
  part("map").addEventListener("change", showPoint);
  part("fold").addEventListener("change", showMap);
  part("word").addEventListener("input", showHomophones);
  part("curve").addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -Infinity, End: Infinity }[event.key];
    if (step) {
      event.preventDefault();
      choose(part("map").selectedIndex + step);
    }
  });
  fillMenu("speaker", speakers.map((each) => each.name));
  showSpeaker();
})();
