// Users' names reach the page only as text nodes.
(() => {
  const part = (name) => document.getElementById(`explorer-${name}`);
  const speakers = JSON.parse(part("data").textContent);
  const MOST_GROUPS = 200, HEIGHT = 250, REACH = 24;
  const CHOICES = ["speaker", "map", "fold", "word"];
  const STAR = "M0-7l1.8 4.6 4.9.3-3.8 3.1 1.2 4.8L0 3.1l-4.1 2.7 1.2-4.8-3.8-3.1 4.9-.3z";
  const SHAPES = ["M-4.5-4.5h9v9h-9z", "M0-6l6 6-6 6-6-6z", "M-2-6h4v4h4v4h-4v4h-4v-4h-4v-4h4z", "M0 6l5.5-10h-11z"];
  const COLOURS = ["#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000"];
  const named = [...new Set(speakers.flatMap(({ points }) => points.filter((each) => each.kind === "fixed").map((each) => each.name)))]
    .filter((name) => name !== "phonemes");
  let places = [];
  const speaker = () => speakers[part("speaker").selectedIndex];
  const point = () => speaker().points[part("map").selectedIndex];
  const map = () => point().maps[part("fold").selectedIndex];
  const colour = (units) => speaker().series.find(([own]) => own === units)?.[2];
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

  // Phonemes are a star, and each named map has its own shape and colour.
  function fixedMark(parent, name) {
    const index = named.indexOf(name);
    const look = index < 0 ? { d: STAR, fill: "#000" } : { d: SHAPES[index % SHAPES.length], fill: COLOURS[index % COLOURS.length] };
    shape(parent, "path", { ...look, stroke: "#000", "stroke-width": 0.7 });
  }

  function drawLegend() {
    part("legend").replaceChildren();
    for (const [units, title] of speaker().series.length > 1 ? speaker().series : []) {
      const button = part("legend").appendChild(document.createElement("button"));
      shape(shape(button, "svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }), "circle", { r: 5, fill: colour(units) });
      button.append(title);
      // It goes to that method's map of the nearest size.
      button.addEventListener("click", () => {
        const distances = speaker().points.map((each) => (each.units === units ? Math.abs(each.size - point().size) : Infinity));
        choose(distances.indexOf(Math.min(...distances)));
      });
    }
    speaker().points.forEach((each, index) => {
      if (each.kind !== "fixed") return;
      const button = part("legend").appendChild(document.createElement("button"));
      fixedMark(shape(button, "svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }), each.name);
      button.append(each.name);
      button.addEventListener("click", () => choose(index));
    });
  }

  // One unit is one pixel, so the labels keep their size on any screen.
  function drawCurve() {
    const svg = part("curve"), { points } = speaker(), width = Math.max(280, svg.clientWidth);
    svg.setAttribute("viewBox", `0 0 ${width} ${HEIGHT}`);
    const widest = Math.max(...points.map((each) => each.size)) + 1;
    const highest = Math.max(1, ...points.map((each) => each.value + each.error)) * 1.05;
    const x = (size) => 55 + ((width - 65) * size) / widest, y = (value) => 210 - (200 * value) / highest;
    const ticks = (end, most) => {
      const step = [1, 2, 5, 10, 20, 50, 100, 1000].find((each) => end / each <= most);
      return Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
    };
    svg.replaceChildren();
    for (const value of ticks(highest, 6)) {
      shape(svg, "path", { class: "grid", d: `M55 ${y(value)}H${width - 10}` });
      shape(svg, "text", { x: 40, y: y(value) + 4 }, value);
    }
    for (const size of ticks(widest, width / 60)) shape(svg, "text", { x: x(size), y: 227 }, size);
    shape(svg, "text", { x: 22 + width / 2, y: 246 }, "Map size (classes)");
    shape(svg, "text", { transform: "translate(14 110) rotate(-90)" }, "Word correctness (%)");
    const lines = points.filter((each) => each.kind === "line");
    for (const units of new Set(lines.map((each) => each.units))) {
      const line = lines.filter((each) => each.units === units);
      shape(svg, "polyline", { points: line.map((each) => `${x(each.size)},${y(each.value)}`).join(" "), stroke: colour(units) });
    }
    places = points.map((each) => [x(each.size), y(each.value)]);
    points.forEach((each, index) => {
      const classes = `point ${each.kind} ${each.improves ? `improves ${each.improves}` : ""}`;
      const mark = shape(svg, "g", { class: classes, transform: `translate(${places[index]})` });
      if (each.kind !== "fixed" && !each.improves) mark.style.color = colour(each.units);
      const reach = y(0) - y(each.error);
      shape(mark, "path", { class: "bar", d: `M0 ${-reach}V${reach}` });
      shape(mark, "circle", { class: "ring", r: 9 });
      if (each.kind === "fixed") fixedMark(mark, each.name);
      else if (each.improves) shape(mark, "path", { class: "dot", d: "M0-6l5.5 10h-11z" });
      else shape(mark, "circle", { class: "dot", r: width < 500 ? 2.5 : 3.5 });
    });
    shape(svg, "text", { id: "explorer-label" });
    markPoint(part("map").selectedIndex);
  }

  // Marks may overlap, so the pointer means the one whose centre is nearest. A size wins a close call, since
  // named maps have their buttons too.
  function pointedAt(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(part("curve").getScreenCTM().inverse());
    const distances = places.map(([x, y], index) => Math.hypot(x - at.x, y - at.y) + 2 * (speaker().points[index].kind === "fixed"));
    const least = Math.min(...distances);
    return least <= REACH ? distances.indexOf(least) : part("map").selectedIndex;
  }

  function markPoint(pointed) {
    const svg = part("curve"), [x, y] = places[pointed], width = svg.viewBox.baseVal.width;
    svg.querySelectorAll(".point").forEach((mark, index) => {
      mark.classList.toggle("chosen", index === part("map").selectedIndex);
      mark.classList.toggle("pointed", index === pointed);
    });
    part("label").textContent = speaker().points[pointed].name;
    part("label").setAttribute("transform", `translate(${Math.min(x, width - 40)} ${y + 24})`);
  }

  function choose(index) {
    part("map").selectedIndex = Math.max(0, Math.min(index, speaker().points.length - 1));
    showPoint();
  }

  function showSpeaker() {
    const { points } = speaker();
    fillMenu("map", points.map((each) => each.name), Math.max(0, points.findIndex((each) => each.best)));
    drawCurve();
    drawLegend();
    showPoint();
  }

  function showPoint() {
    const svg = part("curve"), chosen = part("map").selectedIndex;
    markPoint(chosen);
    Object.assign(svg, { ariaValueNow: chosen, ariaValueMax: speaker().points.length - 1, ariaValueText: point().name });
    part("scores").textContent = `${point().best ? "This is the best map. " : ""}${point().scores}, in percent, over all its folds.`;
    fillMenu("fold", point().maps.map((each) => each.fold));
    showMap();
  }

  function showMap() {
    const { names, latex } = speaker(), { of, merge, q, fold } = map();
    const title = (who, what, which) => `${who}, ${what}${fold ? `, fold ${which}` : ""}`;
    part("title").textContent = title(speaker().name, point().name, fold);
    const members = (name) => of.flatMap((each, phoneme) => (each === name ? [phoneme] : []));
    const classes = [...new Set(of)].sort((a, b) => names[a].localeCompare(names[b], "en", { numeric: true }));
    const last = merge ? of[merge.flat()[0]] : null;
    part("merge").textContent = merge
      ? `Last merge: ${slashed(merge[0])} + ${slashed(merge[1])} → ${names[last]}, ${point().units === "clustered" ? "with q =" : "at a total cost of"} ${q}.`
      : "No merge made this map.";
    fillTable("classes", classes.map((name) => ({ cells: [names[name], slashed(members(name))], marked: name === last })));
    const rows = classes.map((name) => `${latex.names[name]} & ${slashed(members(name), latex.phonemes)} \\\\`);
    const notes = [title(latex.name, point().latex, map().latex), ...JSON.parse(document.body.dataset.marks)];
    const table = [
      "% Needs \\usepackage{booktabs}", "\\noindent\\begin{tabular}{lp{0.6\\linewidth}}", "\\toprule", "Viseme & Phonemes \\\\", "\\midrule",
      ...rows, "\\bottomrule", ...notes.map((note) => `\\multicolumn{2}{p{0.7\\linewidth}}{\\emph{${note}}} \\\\`), "\\end{tabular}\n",
    ];
    part("latex").href = `data:text/plain;charset=utf-8,${encodeURIComponent(table.join("\n"))}`;
    part("latex").download = `map-${part("title").textContent}.tex`.replaceAll(/[()]/g, "").replaceAll(/,? /g, "-");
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
    const cut = found.length > MOST_GROUPS ? `The largest ${MOST_GROUPS} groups are shown.` : "";
    const known = lexicon.some(([word]) => word.toLowerCase().startsWith(sought));
    const none = `No word ${known ? "that has a homophone under this map" : "in the vocabulary"} starts with “${part("word").value.trim()}”.`;
    part("count").textContent = `${count} of ${lexicon.length} words are spelt like another.`;
    part("found").textContent = sought && !found.length ? none : cut;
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
  part("curve").addEventListener("click", (event) => choose(pointedAt(event)));
  part("curve").addEventListener("pointermove", (event) => markPoint(pointedAt(event)));
  part("curve").addEventListener("pointerleave", () => markPoint(part("map").selectedIndex));
  addEventListener("resize", drawCurve);

  // The browser would put back the menus after Back but not what they show, so the page keeps the choice itself.
  const remember = () => history.replaceState({ explorer: CHOICES.map((name) => part(name).value) }, "");
  for (const event of ["change", "click", "keyup"]) document.getElementById("explorer").addEventListener(event, remember);
  addEventListener("hashchange", remember);
  const kept = history.state?.explorer ?? [];
  fillMenu("speaker", speakers.map((each) => each.name));
  [showSpeaker, showPoint, showMap, showHomophones].forEach((show, index) => {
    const { options } = part(CHOICES[index]);
    if (index in kept && (!options || [...options].some(({ value }) => value === kept[index]))) part(CHOICES[index]).value = kept[index];
    show();
  });
})();
