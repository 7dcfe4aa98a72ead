import "temml/dist/Temml-Local.css";
import temml from "temml";

/** Leaves the source in place if it is not valid LaTeX. */
export function replaceWithMathml(source: Element): void {
  const displayMode = source.classList.contains("display");
  const holder = document.createElement(displayMode ? "div" : "span");
  holder.className = "formula";
  try {
    temml.render(source.textContent ?? "", holder, { displayMode, throwOnError: true, maxSize: [10, 100] });
  } catch {
    return;
  }
  // \label and \ref would let a model name the page's own elements and link to its views.
  for (const element of holder.querySelectorAll("[id], [href]")) {
    element.removeAttribute("id");
    element.removeAttribute("href");
  }
  source.replaceWith(holder);
}
