// Arranges services in columns, each to the right of all its dependencies.

/** @typedef {{id: string, service: Dependencies, needs: GraphNode[], layer: number, column: number, row: number}} GraphNode */

/**
 * @param {Dependencies[]} services
 * @param {number} maxRows a layer with more services wraps into further columns
 * @returns {GraphNode[]} by column, then by row. A row may be a fraction, which centres a short column.
 */
export function layOut(services, maxRows) {
  const layers = layersOf(nodesOf(services));
  const tallest = Math.max(...layers.map((layer) => layer.length));
  const height = Math.min(tallest, maxRows);
  let column = 0;
  return layers.flatMap((layer, depth) => {
    // Placing each node near the average row of its dependencies avoids most crossings.
    const meanRow = new Map(
      layer.map((node) => [node, node.needs.reduce((sum, need) => sum + need.row, 0) / (node.needs.length || 1)]),
    );
    layer.sort((a, b) => (meanRow.get(a) ?? 0) - (meanRow.get(b) ?? 0));
    const rows = Math.min(height, layer.length);
    layer.forEach((node, index) => {
      node.layer = depth;
      node.column = column + Math.floor(index / rows);
      node.row = (index % rows) + (height - rows) / 2;
    });
    column += Math.ceil(layer.length / rows);
    return layer;
  });
}

/** @param {Dependencies[]} services */
function nodesOf(services) {
  const names = new Intl.Collator(undefined, { numeric: true });
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map(
    services.map((service) => {
      const id = `${service.project}/${service.name}`;
      return [id, { id, service, needs: [], layer: 0, column: 0, row: 0 }];
    }),
  );
  for (const node of nodes.values()) {
    node.needs = node.service.depends_on.flatMap((need) => nodes.get(`${node.service.project}/${need.service}`) ?? []);
  }
  return [...nodes.values()].sort((a, b) => names.compare(a.id, b.id));
}

/**
 * Services that are being removed may form a cycle with the others. Nodes left by a cycle become the last layer.
 * @param {GraphNode[]} nodes
 */
function layersOf(nodes) {
  const placed = new Set();
  const layers = [];
  for (let left = nodes; left.length > 0; left = left.filter((node) => !placed.has(node))) {
    const ready = left.filter((node) => node.needs.every((need) => placed.has(need)));
    const layer = ready.length > 0 ? ready : left;
    layer.forEach((node) => placed.add(node));
    layers.push(layer);
  }
  return layers;
}
