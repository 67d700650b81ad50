// The tidy layout of exports/pictures/layout.py, step for step, for a tree whose nodes fold one by one.

/** A shape's size across the tree and along it. */
const sizeOf = ([width, height], isDown) => (isDown ? [width, height] : [height, width]);

/** Push each subtree against those before it. An outline is its left and right edge at each depth. */
function pack(outlines, gap) {
  const wall = [];
  return outlines.map((outline, i) => {
    const place = i && Math.max(...outline.slice(0, wall.length).map(([left], depth) => wall[depth] - left)) + gap;
    outline.forEach(([, right], depth) => (wall[depth] = right + place));
    return place;
  });
}

/** Set `across`, `along` and `bend` on the nodes that show, and return those with the picture's size. */
function layOut(root, isDown, spacing) {
  const below = (node) => (node.isOpen ? node.children : []);
  const layers = [[root]];
  for (let next; (next = layers.at(-1).flatMap(below)).length; ) layers.push(next);
  const shown = layers.flat();
  const outlines = new Map();
  for (const node of [...shown].reverse()) {
    const half = Math.max(sizeOf(node.card, isDown)[0], sizeOf(node.label, isDown)[0]) / 2;
    const outline = [[-half, half]];
    const parts = below(node).map((child) => outlines.get(child));
    const mirrored = parts.map((part) => part.map(([left, right]) => [-right, -left])).reverse();
    const back = pack(mirrored, spacing.gap).reverse();
    const at = pack(parts, spacing.gap).map((place, i) => (place - back[i]) / 2);
    below(node).forEach((child, i) => {
      child.offset = at[i] - (at[0] + at.at(-1)) / 2;
      parts[i].forEach(([left, right], depth) => {
        const [least, most] = outline[depth + 1] ?? [Infinity, -Infinity];
        outline[depth + 1] = [Math.min(least, left + child.offset), Math.max(most, right + child.offset)];
      });
      outlines.delete(child);
    });
    outlines.set(node, outline);
  }

  const edges = outlines.get(root).flat();
  Object.assign(root, { across: -Math.min(...edges), along: 0 });
  let end = sizeOf(root.card, isDown)[1];
  for (const layer of layers.slice(1)) {
    const most = (measure) => Math.max(...layer.map(measure));
    const swing = most((node) => Math.abs(node.offset)) * spacing.slope;
    const bend = end + Math.min(Math.max(swing, spacing.least), spacing.most);
    const along = bend + most((node) => sizeOf(node.label, isDown)[1]) + spacing.stem;
    for (const node of layer) Object.assign(node, { across: node.up.across + node.offset, along, bend });
    end = along + most((node) => sizeOf(node.card, isDown)[1]);
  }
  const [width, height] = sizeOf([Math.max(...edges) - Math.min(...edges), end], isDown);
  const hasBadge = !isDown && shown.some((node) => node.badge && !node.isOpen);
  return { layers, shown, width: width + hasBadge * spacing["badge room"], height };
}
