// A canvas over the map, for what is too numerous to be elements.

import { el } from "./dom.js";
import { L, map } from "./map.js";

/** Pixels of the whole world at zoom 0. They are worked out once, so that a redraw only scales them. */
export const toWorld = (position) => map.project(position, 0);

/** `view.x(worldX)` and `view.y(worldY)` are pixels on the screen. */
export function currentView() {
  const scale = 2 ** map.getZoom();
  const origin = map.getPixelBounds().min;
  const { x: width, y: height } = map.getSize();
  return { scale, width, height, x: (x) => x * scale - origin.x, y: (y) => y * scale - origin.y };
}

/** Calls `draw(context, view)` whenever the map moves. Returns a function that asks for a redraw. */
export function canvasLayer(pane, draw) {
  const canvas = map.getPane(pane).appendChild(el("canvas.canvas-layer"));
  let asked = false;

  function redraw() {
    asked = false;
    const view = currentView();
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const [width, height] = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
    const context = canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, view.width, view.height);
    context.save();
    draw(context, view);
    context.restore();
  }

  function askForRedraw() {
    if (!asked) requestAnimationFrame(() => asked && redraw());
    asked = true;
  }

  map.on("move resize", askForRedraw);
  // At once, so that no frame shows contacts at one scale over segments at another.
  map.on("viewreset", redraw);
  return askForRedraw;
}

export function drawLabel(context, text, x, y, fill) {
  Object.assign(context, { strokeStyle: "#0a0e13", lineWidth: 3, lineJoin: "round", fillStyle: fill });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
