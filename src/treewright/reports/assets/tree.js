// The live tree: folding, choosing a node, panning and zooming. Cards, labels and panels arrive as escaped markup.

const byId = (id) => document.getElementById(id);
const { nodes, spacing } = JSON.parse(byId("tree-data").textContent);
const [stage, panel, root] = [byId("stage"), byId("panel"), nodes[0]];
const isNarrow = () => innerWidth < 600;
const MARGIN = isNarrow() ? 12 : 22;
/** The tree opens as deep as it can be read at this scale. */
const READABLE = isNarrow() ? 0.52 : 0.68;
const camera = { x: 0, y: 0, scale: 1 };
let [isDown, picture, chosen, current] = [true, null, null, root];

nodes.forEach((node, id) => {
  const up = nodes[node.parent];
  Object.assign(node, { id, up, children: [], depth: up ? up.depth + 1 : 0, isOpen: false });
  up?.children.push(node);
});

const turned = (across, along) => sizeOf([across, along], isDown);
const clamp = (x, least, most) => Math.min(Math.max(x, least), most);
const tallest = () => clamp(innerHeight - 210, 420, 760);
const elementOf = (node) => byId(`node-${node.id}`);

function wayTo(node) {
  const way = [];
  for (; node; node = node.up) way.push(node);
  return way;
}

// Drawing

function drawNode(node) {
  const put = (kind, shape, along) =>
    `<g class="${kind}" transform="translate(${turned(node.across - sizeOf(shape, isDown)[0] / 2, along)})">${shape[2]}</g>`;
  const end = node.along + sizeOf(node.card, isDown)[1];
  const mark = node.isOpen ? '<circle class="minus" r="7"/><path class="minus" d="M-3.5 0h7"/>' : node.badge;
  const at = turned(node.across, end + spacing[isDown || node.isOpen ? "badge" : "side badge"]);
  return `<g class="node" id="node-${node.id}" data-id="${node.id}" role="treeitem" aria-label="${node.name}"
    aria-level="${node.depth + 1}" aria-selected="${node === chosen}" tabindex="${node === current ? 0 : -1}"
    ${node.children.length ? `aria-expanded="${node.isOpen}"` : ""}>
    ${node.up ? put("label", node.label, node.along - spacing.stem - sizeOf(node.label, isDown)[1]) : ""}
    ${put("card", node.card, node.along)}
    ${node.badge && `<g class="fold" transform="translate(${at})"><circle class="reach" r="15"/>${mark}</g>`}</g>`;
}

function drawEdges(node, way) {
  const end = node.along + sizeOf(node.card, isDown)[1];
  let side = node.across - node.children.reduce((total, child) => total + child.flow, 0) / 2;
  return node.children.map((child) => {
    const [start, middle, to] = [(side += child.flow) - child.flow / 2, (end + child.bend) / 2, child.across];
    const curve = `${turned(start, middle)} ${turned(to, middle)} ${turned(to, child.bend)}`;
    return `<path d="M${turned(start, end)}C${curve}L${turned(to, child.along)}"
      stroke-width="${Math.max(child.flow, spacing.thinnest)}" class="${way.includes(child) ? "chosen" : ""}"/>`;
  });
}

function draw() {
  const [hadFocus, way] = [stage.contains(document.activeElement), wayTo(chosen)];
  picture = layOut(root, isDown, spacing);
  current = wayTo(current).find((node) => picture.shown.includes(node));
  byId("edges").innerHTML = picture.shown.flatMap((node) => (node.isOpen ? drawEdges(node, way) : [])).join("");
  byId("nodes").innerHTML = picture.shown.map(drawNode).join("");
  const isFolded = picture.shown.some((node) => node.badge && !node.isOpen);
  byId("shown").textContent = isFolded ? byId("shown").dataset.text.replace("{}", picture.shown.length.toLocaleString("en")) : "";
  if (hadFocus) elementOf(current).focus({ preventScroll: true });
}

// The camera

function aim(x, y, scale = camera.scale) {
  Object.assign(camera, { x, y, scale });
  byId("view").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  // While the whole height shows, a finger scrolls the page.
  stage.style.touchAction = y >= 0 && y + picture.height * scale <= stage.clientHeight ? "pan-y" : "none";
}

const scaleToFit = ({ width, height }, room) =>
  Math.min((stage.clientWidth - 2 * MARGIN) / width, (room - 2 * MARGIN) / height, 1.1);

/** Show the whole tree, or as much around its root as `least` allows. The stage takes the height that this needs. */
function fit(least = 0) {
  const whole = scaleToFit(picture, tallest());
  const scale = Math.max(whole, least);
  const floor = panel.hidden || isNarrow() ? 220 : 520;
  stage.parentNode.style.setProperty("--height", `${clamp(picture.height * scale + 2 * MARGIN, floor, tallest())}px`);
  aim((stage.clientWidth - picture.width * scale) / 2, (stage.clientHeight - picture.height * scale) / 2, scale);
  if (scale > whole) reveal(chosen && picture.shown.includes(chosen) ? chosen : root);
}

function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const scale = clamp(camera.scale * factor, Math.min(0.2, scaleToFit(picture, stage.clientHeight)), 3);
  aim(x - ((x - camera.x) * scale) / camera.scale, y - ((y - camera.y) * scale) / camera.scale, scale);
}

/** Pan no further than it takes to bring a node into view. */
function reveal(node) {
  const [box, frame] = [elementOf(node).getBoundingClientRect(), stage.getBoundingClientRect()];
  const shift = (start, end) => Math.max(frame[start] + MARGIN - box[start], Math.min(0, frame[end] - MARGIN - box[end]));
  aim(camera.x + shift("left", "right"), camera.y + shift("top", "bottom"));
}

// Actions

function openTo(depth) {
  for (const node of nodes) node.isOpen = node.depth < depth && node.children.length > 0;
}

function redraw(least = 0.3) {
  draw();
  fit(least);
}

/** Fold or unfold a node. It stays where it is, unless the whole tree can be shown about as large. */
function toggle(node) {
  const before = turned(node.across, node.along);
  node.isOpen = !node.isOpen && node.children.length > 0;
  draw();
  if (scaleToFit(picture, tallest()) >= Math.min(READABLE, camera.scale) && camera.scale <= 1.1) return fit();
  stage.parentNode.style.setProperty("--height", `${tallest()}px`);
  const after = turned(node.across, node.along);
  aim(camera.x + (before[0] - after[0]) * camera.scale, camera.y + (before[1] - after[1]) * camera.scale);
  if (node.isOpen) [node.children.at(-1), node.children[0], node].forEach(reveal);
}

function moveTo(node) {
  elementOf(current).tabIndex = -1;
  elementOf((current = node)).tabIndex = 0;
  elementOf(node).focus({ preventScroll: true });
  reveal(node);
}

/** Show a node's panel and mark its rules, or with null, close the panel. */
function choose(node) {
  const isResized = panel.hidden !== !node;
  const isHidden = node && !picture.shown.includes(node);
  for (const above of wayTo(node?.up)) above.isOpen = true;
  [chosen, panel.hidden] = [node, !node];
  byId("about").innerHTML = node?.panel ?? "";
  for (const row of document.querySelectorAll("tr[data-node]")) {
    row.classList.toggle("chosen", node !== root && wayTo(nodes[row.dataset.node]).includes(node));
  }
  draw();
  if (isResized || isHidden || camera.scale < 0.3) fit(Math.max(Math.min(camera.scale, READABLE), 0.52));
  moveTo(node ?? current);
}

const actions = {
  fewer: () => (openTo(picture.layers.length - 2), redraw()),
  more: () => (openTo(picture.layers.length), redraw()),
  all: () => (openTo(Infinity), redraw()),
  turn: () => ((isDown = !isDown), redraw()),
  fit: () => fit(),
  in: () => zoom(1.3),
  out: () => zoom(1 / 1.3),
  close: () => choose(null),
  rules() {
    if (byId("search")) searchRules((byId("search").value = ""));
    const link = document.querySelector("#rule-table tr.chosen a") ?? byId("rules");
    link.scrollIntoView({ block: "center" });
    link.focus({ preventScroll: true });
  },
};

document.addEventListener("click", ({ target }) => {
  const [element, tool, link] = [".node", "[data-do]", "[data-show], tr[data-node]"].map((s) => target.closest(s));
  if (element && !isDrag) {
    current = nodes[element.dataset.id];
    (target.closest(".fold") ? toggle : choose)(current);
  } else if (tool) {
    actions[tool.dataset.do]();
  } else if (link && (link.dataset.show || getSelection().isCollapsed)) {
    choose(nodes[link.dataset.show ?? link.dataset.node]);
    byId("tree").scrollIntoView();
  }
});
document.addEventListener("click", (event) => event.target.closest("a[data-do], a[data-show]") && event.preventDefault(), true);

stage.addEventListener("keydown", (event) => {
  const layer = picture.layers[current.depth];
  const step = (n) => () => moveTo(layer[layer.indexOf(current) + n] ?? current);
  const [back, forth, previous, next] = isDown ? ["Up", "Down", "Left", "Right"] : ["Left", "Right", "Up", "Down"];
  const action = {
    [`Arrow${back}`]: () => moveTo(current.up ?? current),
    [`Arrow${forth}`]: () => current.children.length && (current.isOpen ? moveTo(current.children[0]) : toggle(current)),
    [`Arrow${previous}`]: step(-1),
    [`Arrow${next}`]: step(1),
    Home: () => moveTo(root),
    Enter: () => choose(current),
    " ": () => toggle(current),
    Escape: actions.close,
    "+": actions.in,
    "=": actions.in,
    "-": actions.out,
    0: actions.fit,
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

// Dragging pans, and two fingers or Ctrl with the wheel zoom. The wheel alone is left to scroll the page.

const pointers = new Map();
let isDrag = false;

function pointOf({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

stage.addEventListener("pointerdown", (event) => {
  isDrag = false;
  if (event.button === 0) pointers.set(event.pointerId, pointOf(event));
});
addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const [from, to] = [pointers.get(event.pointerId), pointOf(event)];
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  if (!(isDrag ||= distance(from, to) > 4)) return;
  const other = [...pointers.values()].find((point) => point !== from);
  if (other) zoom(distance(to, other) / (distance(from, other) || 1), ...other);
  else aim(camera.x + to[0] - from[0], camera.y + to[1] - from[1]);
  pointers.set(event.pointerId, to);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
stage.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 120), ...pointOf(event));
  },
  { passive: false },
);

let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== pageWidth && stage.clientWidth) fit(0.3);
  pageWidth = innerWidth;
});

/** Open as deep as can be read, and sideways only if that shows more, or shows it clearly larger. */
function start() {
  const reach = (down) => {
    let depth = 1;
    for (; depth < nodes.at(-1).depth; depth++) {
      openTo(depth + 1);
      if (scaleToFit(layOut(root, down, spacing), tallest()) < READABLE) break;
    }
    openTo(depth);
    return { depth, merit: depth + Math.min(scaleToFit(layOut(root, down, spacing), tallest()), 0.85) };
  };
  const [down, right] = [reach(true), reach(false)];
  isDown = down.merit + 0.12 >= right.merit;
  openTo((isDown ? down : right).depth);
  redraw();
}

start();
