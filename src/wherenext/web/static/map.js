// The map. Sites are painted on canvas tiles, which keeps a quarter of a million of them smooth.

import { $, element, percent } from "./page.js";
import { COLOURS, SYMBOLS, drawSymbol } from "./symbols.js";

const TILE = 256, REACH_PX = 14, MOST_STOPS = 300, NO_CHANCE = [110, 118, 128];

export class SiteMap {
  sites = { count: 0 };
  marks = [];
  eastOnly = false; // whether longitudes run from 0 to 360, for sites across the antimeridian

  constructor(state, open) {
    this.grid = state.grid;
    this.open = open;
    const options = this.grid ? { crs: L.CRS.Simple, minZoom: -3, maxZoom: 9, zoomSnap: 0.25 } : { maxZoom: 19, zoomSnap: 0.5 };
    this.map = L.map("map", { ...options, fadeAnimation: false }).setView([0, 0], 1);
    this.map.attributionControl.setPrefix(false);
    if (!this.grid) L.control.scale().addTo(this.map);
    if (state.basemap && !this.grid) {
      const { origin, path, credit } = state.basemap;
      L.tileLayer(origin + path, { attribution: credit, maxZoom: 19 }).addTo(this.map);
    }
    this.map.createPane("marks").style.zIndex = 450;
    this.dots = this.painted(this.paintSites, "tilePane");
    this.symbols = this.painted(this.paintMarks, "marks");
    this.drawn = L.layerGroup().addTo(this.map);
    this.ring = L.circleMarker([0, 0], { radius: 17, color: "black", fill: false, interactive: false });
    this.map.on("click", (event) => this.openNear(event.latlng));
    $("map").addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target === $("map")) this.openNear(this.map.getCenter(), Infinity);
    });
    const pen = $("ramp").getContext("2d");
    COLOURS.forEach((colour, step) => Object.assign(pen, { fillStyle: `rgb(${colour})` }).fillRect(step, 0, 1, 1));
  }

  painted(paint, pane) {
    const createTile = (tile) => {
      const canvas = element("canvas", { width: TILE, height: TILE });
      paint.call(this, canvas.getContext("2d"), 2 ** tile.z, tile.x * TILE, tile.y * TILE);
      return canvas;
    };
    return new (L.GridLayer.extend({ createTile }))({ pane, minZoom: -3 }).addTo(this.map);
  }

  place(x, y) {
    return this.grid ? L.latLng(-y, x) : L.latLng(y, this.eastOnly && x < 0 ? x + 360 : x);
  }

  // A position in pixels at zoom 0.
  pixel(x, y) {
    return this.map.project(this.grid ? [-y, x] : [y, x], 0);
  }

  // `data` is what /api/chances gives.
  showChances(data) {
    const count = (data.length - 1) / 4, first = !this.sites.count, column = (at) => Float64Array.from({ length: count }, (_, row) => data[1 + 4 * row + at]);
    const [numbers, xs, ys, values] = [0, 1, 2, 3].map(column);
    const top = data[0] ? 1 : Math.max(values.at(-1), 0.01);
    const [across, down] = [new Float64Array(count), new Float64Array(count)];
    for (let row = 0; row < count; row++) ({ x: across[row], y: down[row] } = this.pixel(xs[row], ys[row]));
    const steps = values.map((value) => Math.min(Math.floor((100 * value) / top), 99));
    this.sites = { count, numbers, across, down, steps, gap: Math.sqrt((span(across) * span(down)) / count) };
    $("scale").hidden = Number.isNaN(values[0]);
    $("scale-name").textContent = data[0] ? "Rank" : "Chance of a find";
    $("scale-low").textContent = data[0] ? "last" : "0%";
    $("scale-high").textContent = data[0] ? "next" : percent(top);
    if (first) {
      const east = xs.map((x) => (x < 0 ? x + 360 : x)), margin = this.grid ? 0.5 : 0.001;
      this.eastOnly = !this.grid && span(east) < span(xs) - 1e-6;
      const [[west, far], [south, north]] = [range(this.eastOnly ? east : xs), range(ys)];
      const corners = [this.place(west - margin, south - margin), this.place(far + margin, north + margin)];
      this.map.invalidateSize().fitBounds(corners, { padding: [14, 14], animate: false });
    }
    this.dots.redraw();
  }

  paintSites(pen, scale, left, top) {
    const { count, across, down, steps, gap } = this.sites;
    const radius = this.grid ? Math.max(scale / 2 - (scale > 12 ? 0.5 : 0), 0.5) : Math.min(Math.max(gap * scale * 0.45, 1.5), 4.5);
    const picture = pen.createImageData(TILE, TILE), pixels = new Uint32Array(picture.data.buffer);
    const packed = [...COLOURS, NO_CHANCE].map((colour) => new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0]);
    for (let row = 0; row < count; row++) {
      const x = across[row] * scale - left, y = down[row] * scale - top;
      if (x < -radius || x > TILE + radius || y < -radius || y > TILE + radius) continue;
      for (let line = Math.max(Math.round(y - radius), 0); line < Math.min(Math.round(y + radius), TILE); line++) {
        const half = this.grid ? radius : Math.sqrt(Math.max(radius ** 2 - (line + 0.5 - y) ** 2, 0));
        const from = Math.max(Math.round(x - half), 0), to = Math.min(Math.round(x + half), TILE);
        if (from < to) pixels.fill(packed[steps[row]] ?? packed[100], line * TILE + from, line * TILE + to);
      }
    }
    pen.putImageData(picture, 0, 0);
  }

  paintMarks(pen, scale, left, top) {
    for (const { state, at } of this.marks) {
      const x = at.x * scale - left, y = at.y * scale - top;
      if (x > -10 && x < TILE + 10 && y > -10 && y < TILE + 10) drawSymbol(pen, state, x, y);
    }
  }

  show(state) {
    const order = Object.keys(SYMBOLS);
    this.marks = state.marks.map((mark) => ({ ...mark, at: this.pixel(mark.x, mark.y) }));
    this.marks.sort((one, other) => order.indexOf(one.state) - order.indexOf(other.state));
    this.symbols.redraw();
    this.drawn.clearLayers();
    const pictured = new Set(state.pictures);
    for (const { site_id, x, y } of this.marks.filter((mark) => pictured.has(mark.site_id))) {
      const corners = [this.place(x - 0.5, y - 0.5), this.place(x + 0.5, y + 0.5)];
      L.imageOverlay(pictureOf(site_id, state), corners, { alt: site_id }).addTo(this.drawn);
    }
    for (const { line, base } of state.routes) {
      L.polyline(line.map(([x, y]) => this.place(x, y)), { color: "black", weight: 2, interactive: false }).addTo(this.drawn);
      if (base) this.label(...base, "base", "Base", [36, 18]).setZIndexOffset(-1000);
    }
    state.picks.filter((pick) => !pick.backup_for).slice(0, MOST_STOPS).forEach((pick) => {
      this.label(pick.x, pick.y, "stop", placeOf(pick), [22, 22]).on("click", () => this.open({ site_id: pick.site_id }));
    });
    const present = order.filter((name) => this.marks.some((mark) => mark.state === name));
    $("symbols").replaceChildren(...present.reverse().map((name) => {
      const canvas = element("canvas", { width: 20, height: 20 });
      drawSymbol(canvas.getContext("2d"), name, 10, 10);
      return element("span", {}, canvas, this.grid && name === "inconclusive" ? "unusable or inconclusive" : name);
    }));
  }

  label(x, y, className, text, iconSize) {
    const icon = L.divIcon({ className, html: element("span", {}, text), iconSize });
    return L.marker(this.place(x, y), { icon, keyboard: false }).addTo(this.drawn);
  }

  openNear(position, reach = REACH_PX) {
    const { x, y } = this.map.project(this.map.wrapLatLng(position), 0), { count, across, down, numbers } = this.sites;
    let nearest = Math.max(reach / 2 ** this.map.getZoom(), this.grid ? 0.71 : 0), which = null;
    for (let row = 0; row < count; row++) {
      const apart = Math.hypot(across[row] - x, down[row] - y);
      if (apart <= nearest) [nearest, which] = [apart, { number: numbers[row] }];
    }
    nearest += 4 / 2 ** this.map.getZoom(); // A symbol covers the dots around it.
    for (const { at, site_id } of this.marks) {
      const apart = Math.hypot(at.x - x, at.y - y);
      if (apart <= nearest) [nearest, which] = [apart, { site_id }];
    }
    if (which) this.open(which);
  }

  point(site) {
    if (!site) return this.ring.remove();
    const [, row, column] = (this.grid && site.site_id.match(/r(\d+)c(\d+)/)) || [];
    const position = this.grid ? this.place(+column, +row) : this.place(site.lon, site.lat);
    this.ring.setLatLng(position).addTo(this.map);
    this.map.panInside(position, { padding: [20, 20] });
  }
}

export const pictureOf = (site_id, state) => `api/picture?${new URLSearchParams({ site_id, at: state.learned_version })}`;
// A pick's place in its round, as on the field sheet.
export const placeOf = (pick) => String(parseInt(pick.sample_id.split("-")[1], 10));
const range = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const span = (values) => range(values).reduce((low, high) => high - low);
