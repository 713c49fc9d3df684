// Saving a tree as SVG or PNG, for a paper or a slide.

import { button, download, html, svg } from "./elements.js";
import { drawFigure } from "./figure.js";
import { document, getComputedStyle, Image, XMLSerializer } from "./globals.js";

// Few programs besides browsers read style sheets, so these become attributes.
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray"];
const LETTERING = ["fill", "text-anchor", "direction", "text-decoration", "font-style"];
const PNG_SCALE = 3;
const PNG_LONGEST_SIDE = 16_000; // browsers draw no larger
const PNG_MOST_PIXELS = 100e6;

export function pictureButtons(tree) {
  const name = `tree-${tree.id ?? tree.number}`;
  const saveSvg = () =>
    download(new Blob([asSvg(tree).text], { type: "image/svg+xml" }), `${name}.svg`);
  const savePng = async () => download(await asPng(tree), `${name}.png`);
  return html("span", { class: "tools" }, [
    button("SVG", "Save this tree as SVG", saveSvg, { class: "small" }),
    button("PNG", "Save this tree as PNG", savePng, { class: "small" }),
  ]);
}

function asSvg(tree) {
  const figure = drawFigure(tree, { namesFarHeads: false });
  const paper = document.body.appendChild(html("div", { class: "paper" }, [figure]));
  for (const box of figure.querySelectorAll(".word:not(.unattached) rect")) box.remove();
  for (const element of figure.querySelectorAll("path, rect, text, tspan")) {
    const style = getComputedStyle(element);
    for (const name of element.matches("path, rect") ? PAINT : LETTERING) {
      const value = style.getPropertyValue(name.replace("decoration", "decoration-line"));
      element.setAttribute(name, value.replace("rgba(0, 0, 0, 0)", "none").replaceAll("px", ""));
    }
  }
  figure.setAttribute("font-family", getComputedStyle(figure).fontFamily);
  paper.remove();
  for (const element of [figure, ...figure.querySelectorAll("*")]) {
    for (const name of element.getAttributeNames()) {
      if (/^(class|style|role|tabindex|aria-|data-)/.test(name)) element.removeAttribute(name);
    }
  }
  const { width, height } = figure.viewBox.baseVal;
  figure.prepend(svg("rect", { width, height, fill: "white" }));
  return { text: new XMLSerializer().serializeToString(figure), width, height };
}

async function asPng(tree) {
  const { text, width, height } = asSvg(tree);
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const scale = Math.min(
    PNG_SCALE,
    PNG_LONGEST_SIDE / Math.max(width, height),
    Math.sqrt(PNG_MOST_PIXELS / (width * height)),
  );
  const canvas = html("canvas", {
    width: Math.ceil(width * scale),
    height: Math.ceil(height * scale),
  });
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, width * scale, height * scale);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
