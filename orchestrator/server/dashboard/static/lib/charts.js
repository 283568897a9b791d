// plotly, loaded when a page first needs it.

import { h } from "./dom.js";
import { colour } from "./theme.js";

const OPTIONS = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" };
const elements = new Map();
const drawn = new WeakMap();
let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The charts could not be loaded."));
    };
    document.head.append(h("script", { src: "static/plotly.min.js", onload: () => resolve(Plotly), onerror }));
  });
  return loading;
}

/** plotly reads tags, entities and %{fields} in labels. Pass all text from a run through this. */
export const literal = (text) => String(text).replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);

export function axis(title, more = {}) {
  return {
    title: title && { text: literal(title), standoff: 10 },
    gridcolor: colour("line"),
    linecolor: colour("line"),
    zeroline: false,
    automargin: true,
    ticklabelstandoff: 6,
    ...more,
  };
}

function themed(layout) {
  return {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    margin: { l: 8, r: 16, t: 8, b: 8 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("muted"), font: { color: colour("text") } },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    uirevision: "kept", // a refresh leaves the zoom alone
    ...layout,
  };
}

/** A click on a point opens the address in its `customdata`. `label` describes the chart. */
export function chart(view, label, traces, layout, height = 380) {
  plotly().catch(() => {}); // an early start; the drawing below reports a failure
  if (!elements.has(label)) elements.set(label, h("div", { class: "chart", role: "img", "aria-label": label }));
  const element = elements.get(label);
  element.style.height = `${height}px`;
  view.charts.push(async () => {
    const library = await plotly();
    const figure = JSON.stringify([traces, layout]);
    if (!element.isConnected || drawn.get(element) === figure) return;
    await library.react(element, traces, themed(layout), OPTIONS);
    drawn.set(element, figure);
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", ({ points }) => {
      if (points[0].customdata) location.hash = points[0].customdata;
    });
  });
  return element;
}

export function forgetCharts() {
  for (const element of elements.values()) globalThis.Plotly?.purge(element);
  elements.clear();
}
