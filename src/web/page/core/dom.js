// Brings the document in line with a description of it, keeping every element that is still wanted, and with it
// the focus, the selection and whatever has been typed.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = ["svg", "path"];
/** What the user can change in a field, so that an attribute would give only its first value. */
const PROPERTIES = ["value", "checked"];

/** @type {WeakMap<Node, { key: string, view?: View }>} */
const drawn = new WeakMap();

/** @param {string} tag @param {Props} props @param {(Child | Child[])[]} children @returns {View} */
export function h(tag, props = {}, ...children) {
  return { tag, props, children: children.flat() };
}

/** Gives the same view as last time unless one of `inputs` has changed, which spares building and drawing it.
 * @returns {(inputs: unknown[], build: () => View) => View} */
export function cache() {
  /** @type {{ inputs: unknown[], view: View } | undefined} */
  let last;
  return (inputs, build) => {
    if (!last || inputs.some((input, at) => input !== last?.inputs[at])) last = { inputs, view: build() };
    return last.view;
  };
}

/** @param {Element} parent @param {Child[]} children */
export function patch(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));
  const nodes = children.flatMap((child, place) => {
    if (!child) return [];
    const key = typeof child === "string" ? `text ${place}` : `${child.tag} ${child.props.key ?? `#${place}`}`;
    const node = draw(old.get(key), child, key);
    old.delete(key);
    return [node];
  });
  for (const node of old.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving an element takes the focus from it, so its siblings move around it.
    if (node.contains(document.activeElement)) next = node;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {ChildNode | undefined} node @param {View | string} view @param {string} key @returns {ChildNode} */
function draw(node, view, key) {
  if (typeof view === "string") {
    const text = node ?? document.createTextNode(view);
    if (text.nodeValue !== view) text.nodeValue = view;
    drawn.set(text, { key });
    return text;
  }
  const element = node instanceof HTMLElement || node instanceof SVGElement ? node : create(view.tag);
  if (drawn.get(element)?.view === view) return element;
  const before = drawn.get(element)?.view?.props ?? {};
  drawn.set(element, { key, view });
  // A list's options must be there before its value is set.
  if (!view.props.unmanaged) patch(element, view.children);
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    if (PROPERTIES.includes(name)) {
      // Setting a field to what it holds would end a word that an input method is composing.
      if (Reflect.get(element, name) !== (value ?? "")) Reflect.set(element, name, value ?? "");
    } else if (name === "key" || name === "unmanaged" || value === before[name]) continue;
    // The page's policy refuses a `style` attribute.
    else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
    else if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (value === undefined || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  return element;
}

/** @param {string} tag */
const create = (tag) => (SVG_TAGS.includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag));

/** A handler for a form, which is never sent by the browser itself.
 * @param {(fields: FormData, form: HTMLFormElement) => unknown} handle */
export function submitted(handle) {
  return (/** @type {Event} */ event) => {
    event.preventDefault();
    if (event.target instanceof HTMLFormElement) handle(new FormData(event.target), event.target);
  };
}

/** A handler for a text field or a list to choose from. @param {(text: string) => unknown} handle */
export function typed(handle) {
  return (/** @type {Event} */ { target }) => void (target && "value" in target && handle(String(target.value)));
}

/** @param {string} id */
export function focus(id) {
  document.getElementById(id)?.focus();
}
