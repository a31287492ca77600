function decisionTree({ tree, states, first_step_only }) {
  const agreeing = (node) => (node.question === undefined ? node.agreeing : agreeing(node.yes) + agreeing(node.no));
  const draw = (node) => {
    if (node.question === undefined) {
      const share = node.agreeing < node.states ? `${percent(node.agreeing, node.states)} of ` : "";
      return [chip(node.action), html("span", { class: "count" }, share + counted(node.states, "state"))];
    }
    const answer = (key) => html("li", {}, html("span", { class: "answer" }, `${key}:`), draw(node[key]));
    return [html("code", {}, `${node.question}?`), html("ul", {}, ["yes", "no"].map(answer))];
  };
  const subject = first_step_only ? "the policy's first action" : "the policy's action";
  const note =
    agreeing(tree) === states
      ? `This tree gives ${subject} in every state.`
      : `A summary: it gives ${subject} in ${percent(agreeing(tree), states)} of the states.`;
  return card("tree", "Decision tree", note, html("div", { class: "scroll" }, draw(tree)));
}

function actionUses({ uses, other_actions, states }) {
  const rest = states - uses.reduce((sum, [, count]) => sum + count, 0);
  const all = other_actions > 0 ? [...uses, [counted(other_actions, "other action"), rest]] : uses;
  const most = Math.max(...all.map(([, count]) => count));
  const row = ([action, count]) => {
    const bar = html("div", { class: "bar", style: `${tint(action)}; width: ${(100 * count) / most}%` });
    return html("tr", {}, html("td", { class: "name" }, action), html("td", { class: "number" }, whole(count)), html("td", {}, bar));
  };
  return card("uses", "Actions", "The number of states in which the policy takes each.", html("table", {}, all.map(row)));
}

function policyTable({ table, states, first_step_only }) {
  const PAGE = 25;
  const view = { column: null, descending: false, limit: PAGE };
  const hint = "Words to find; -word to leave out";
  const search = html("input", { type: "search", placeholder: hint, "aria-label": hint });
  const [body, count] = [html("tbody", {}), html("span", { class: "count" })];
  const more = html("button", { class: "more" }, "Show more");
  const headings = ["state", first_step_only ? "first action" : "action", "value"].map((name, column) => {
    const button = html("button", {}, name);
    button.addEventListener("click", () => update({ column, descending: view.column === column && !view.descending }));
    return html("th", { class: column === 2 ? "number" : "" }, button);
  });
  const collator = new Intl.Collator("en", { numeric: true });

  function update(change) {
    const { column, descending, limit } = Object.assign(view, change);
    const words = search.value.toLowerCase().split(/,?\s+/).filter((word) => word.replace(/^-/, ""));
    const has = (text) => (word) => (word.startsWith("-") ? !text.includes(word.slice(1)) : text.includes(word));
    const rows = table.filter(([state, action]) => words.every(has(`${state} ${action}`.toLowerCase())));
    const compare = column === 2 ? (a, b) => a - b : collator.compare;
    if (column !== null) rows.sort((a, b) => (descending ? -1 : 1) * compare(a[column], b[column]));
    const direction = descending ? "descending" : "ascending";
    headings.forEach((heading, at) => heading.setAttribute("aria-sort", at === column ? direction : "none"));
    body.replaceChildren(...rows.slice(0, limit).map(drawRow));
    count.textContent = `${whole(Math.min(limit, rows.length))} of ${counted(rows.length, "row")}`;
    more.hidden = rows.length <= limit;
  }

  function drawRow([state, action, , isStart, value]) {
    const name = html("td", { class: "name" }, state, isStart && html("span", { class: "tag" }, "start"));
    return html("tr", {}, name, html("td", {}, chip(action)), html("td", { class: "number" }, value));
  }

  search.addEventListener("input", () => update({ limit: PAGE }));
  more.addEventListener("click", () => update({ limit: 4 * view.limit }));
  update({});
  const note =
    table.length === states
      ? "Every row of the policy. Click a heading to sort."
      : `${whole(table.length)} of the ${whole(states)} states: the start, the highest and lowest values, and an even ` +
        "sample between. A search covers only these; --policy-out writes them all.";
  const grid = html("table", {}, html("thead", {}, html("tr", {}, headings)), body);
  return wide(card("table", "Policy", note, search, count, html("div", { class: "scroll" }, grid), more));
}

function controllerTable({ nodes, listed }) {
  const line = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const onward = (routes) => routes.map(([next, seen]) => html("div", {}, seen ? `${next} on ${seen}` : next));
  const rows = listed.map(({ action, routes }, at) => line("td", [at, chip(action), onward(routes)]));
  const rest = nodes > listed.length && ` These are the first ${listed.length} of ${whole(nodes)}; --policy-out writes them all.`;
  const grid = html("table", {}, line("th", ["node", "action", "next node"]), rows);
  return wide(card("table", "Nodes", ["A run starts at node 0.", rest], html("div", { class: "scroll" }, grid)));
}

function normTable([headings, ...rows]) {
  const used = (_, column) => rows.some((row) => row[column]);
  const line = (tag) => (cells) =>
    html("tr", {}, cells.filter(used).map((cell, at) => html(tag, { class: at === 0 ? "name" : "" }, cell)));
  const note = "The risk is the chance of ever breaking a norm, and the violations are an expected number. Nature seeks both.";
  return wide(card("norms", "Norms", note, html("div", { class: "scroll" }, html("table", {}, line("th")(headings), rows.map(line("td"))))));
}

function drawPage({ title, facts, warnings, figures, policy, controller, curve, norms }) {
  const figure = ({ label, value, note }) => html("div", { class: "figure" }, label, html("b", {}, value), note);
  const small = [policy && actionUses(policy), curve && curveChart(curve)];
  const cards = [
    norms.length > 1 && normTable(norms),
    policy?.grid && heatMap(policy.grid),
    policy && decisionTree(policy),
    policy && !policy.grid ? html("div", { class: "stack" }, small) : small,
    policy?.graph && runGraph(policy.graph),
    policy && policyTable(policy),
    controller && [controllerGraph(controller), controllerTable(controller)],
  ];
  document.title = `${title} - credal report`;
  fill(document.body, {}, [
    html("h1", {}, title),
    html("p", {}, facts.join(" · ")),
    warnings.map((warning) => html("p", { class: "warning" }, warning)),
    html("div", { class: "figures" }, figures.map(figure)),
    html("main", {}, cards),
  ]);
}

drawPage(data);
