// Places services in columns, each to the right of all that it depends on.

/** @typedef {{id: string, service: Dependencies, needs: Spot[], layer: number, column: number, row: number}} Spot */

/**
 * @param {Dependencies[]} services
 * @param {number} maxRows a layer with more services goes on in further columns
 * @returns {Spot[]} by column, then by row. A row may be a fraction, which centres a short column.
 */
export function layOut(services, maxRows) {
  const layers = layersOf(spotsOf(services));
  const tallest = Math.max(...layers.map((layer) => layer.length));
  const height = Math.min(tallest, maxRows);
  let column = 0;
  return layers.flatMap((layer, depth) => {
    // Each goes near the middle of what it needs, which untangles most edges.
    const pull = new Map(
      layer.map((spot) => [spot, spot.needs.reduce((sum, need) => sum + need.row, 0) / (spot.needs.length || 1)]),
    );
    layer.sort((one, other) => (pull.get(one) ?? 0) - (pull.get(other) ?? 0));
    const rows = Math.min(height, layer.length);
    layer.forEach((spot, index) => {
      spot.layer = depth;
      spot.column = column + Math.floor(index / rows);
      spot.row = (index % rows) + (height - rows) / 2;
    });
    column += Math.ceil(layer.length / rows);
    return layer;
  });
}

/** @param {Dependencies[]} services */
function spotsOf(services) {
  const names = new Intl.Collator(undefined, { numeric: true });
  /** @type {Map<string, Spot>} */
  const spots = new Map(
    services.map((service) => {
      const id = `${service.project}/${service.name}`;
      return [id, { id, service, needs: [], layer: 0, column: 0, row: 0 }];
    }),
  );
  for (const spot of spots.values()) {
    spot.needs = spot.service.depends_on.flatMap((need) => spots.get(`${spot.service.project}/${need.service}`) ?? []);
  }
  return [...spots.values()].sort((one, other) => names.compare(one.id, other.id));
}

/**
 * Services that are being removed may form a cycle with the rest. What is left of one makes the last layer.
 * @param {Spot[]} spots
 */
function layersOf(spots) {
  const placed = new Set();
  const layers = [];
  for (let left = spots; left.length > 0; left = left.filter((spot) => !placed.has(spot))) {
    const ready = left.filter((spot) => spot.needs.every((need) => placed.has(need)));
    const layer = ready.length > 0 ? ready : left;
    layer.forEach((spot) => placed.add(spot));
    layers.push(layer);
  }
  return layers;
}
