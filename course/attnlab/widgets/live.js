// The browser's half of live.py. It uses native inputs, which keyboards and screen readers know.

const PATIENCE_MS = 4000;
const BOX_PIXELS = 256; // of the pad's canvas, which CSS scales down

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function uniqueName() {
  return Math.random().toString(36).slice(2);
}

function Slider({ label, low, high, step, value }, changed) {
  const input = element("input", { type: "range", min: low, max: high, step, value });
  const number = element("span", { ariaHidden: "true" }, value);
  input.addEventListener("input", () => {
    number.textContent = input.value;
    changed(input.valueAsNumber);
  });
  return element("label", { className: "attnlab-control" }, label, input, number);
}

function Choice({ label, options, value }, changed) {
  const name = uniqueName();
  const buttons = options.map((option) => {
    const input = element("input", { type: "radio", name, checked: option === value });
    input.addEventListener("change", () => changed(option));
    return element("label", {}, input, option);
  });
  const group = { className: "attnlab-control", role: "radiogroup", ariaLabel: label };
  return element("div", group, label, ...buttons);
}

function Pad({ label, boxes, value }, changed) {
  const size = { width: boxes * BOX_PIXELS, height: BOX_PIXELS };
  const canvas = element("canvas", { ...size, role: "img", ariaLabel: label });
  const pen = canvas.getContext("2d");
  pen.scale(BOX_PIXELS, BOX_PIXELS);
  pen.lineCap = pen.lineJoin = "round";
  let strokes = value;
  let current = null; // the stroke being drawn, and the pointer that draws it

  function trace(points, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.beginPath();
    pen.moveTo(...points[0]);
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  }
  function paint() {
    pen.clearRect(0, 0, boxes, 1);
    for (let x = 1; x < boxes; x++) trace([[x, 0], [x, 1]], "#767676", 0.008);
    for (const stroke of strokes) trace(stroke, "black", 0.06);
    if (current) trace(current.points, "black", 0.06);
  }
  function extend(event) {
    if (current?.pointer !== event.pointerId) return;
    const { left, top, height } = canvas.getBoundingClientRect();
    const within = (pixels, most) => Math.min(Math.max(pixels / height, 0), most);
    current.points.push([within(event.clientX - left, boxes), within(event.clientY - top, 1)]);
    paint();
  }
  function keep(kept) {
    strokes = kept;
    current = null;
    paint();
    changed(strokes);
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || current) return;
    canvas.setPointerCapture(event.pointerId);
    current = { pointer: event.pointerId, points: [] };
    extend(event);
  });
  canvas.addEventListener("pointermove", extend);
  canvas.addEventListener("lostpointercapture", (event) => {
    if (current?.pointer === event.pointerId) keep([...strokes, current.points]);
  });
  paint();
  const undo = element("button", { onclick: () => keep(strokes.slice(0, -1)) }, "Undo");
  const clear = element("button", { onclick: () => keep([]) }, "Clear");
  const bar = element("div", { className: "attnlab-control" }, label, undo, clear);
  return element("div", { className: "attnlab-pad" }, bar, canvas);
}

function render({ model, el }) {
  const asker = uniqueName(); // an output can be open in several views
  const values = {};
  let waiting = false;
  let moved = false;
  let timer;

  const inputs = model.get("controls").map((control) => {
    values[control.name] = control.value;
    return { Slider, Choice, Pad }[control.kind](control, (value) => {
      values[control.name] = value;
      ask();
    });
  });
  const picture = element("img");
  const caption = element("div", { className: "attnlab-caption", role: "status" });
  const still = model.get("still");
  const figure = element(
    "div",
    { className: "attnlab-widget" },
    element("style", {}, `.${still}, .jp-OutputArea-child:has(.${still}) { display: none }`),
    element("div", { className: "attnlab-controls" }, ...inputs),
    picture,
    caption,
  );
  // JupyterLab would take these keys to move between cells. It keeps the others, such as Ctrl+S.
  figure.addEventListener("keydown", (event) => {
    const plain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
    if (plain && /^(Arrow.*|Page.*|Home|End|Enter| )$/.test(event.key)) event.stopPropagation();
  });

  // One request at a time, so that a fast drag leaves no queue behind it.
  function ask() {
    moved = waiting;
    if (waiting) return;
    waiting = true;
    figure.ariaBusy = "true";
    timer = setTimeout(() => {
      caption.textContent = "Waiting for Python. If you restarted the kernel, run this cell again.";
    }, PATIENCE_MS);
    model.send({ asker, values });
  }

  function receive(reply) {
    if (reply.asker !== asker) return;
    clearTimeout(timer);
    waiting = false;
    picture.style.visibility = reply.picture ? "visible" : "hidden";
    if (reply.picture) Object.assign(picture, { src: reply.picture, alt: reply.alt });
    caption.textContent = reply.caption;
    // The still picture stays until Python has answered, which in an exported page is never.
    if (!figure.parentNode) el.append(figure);
    if (moved) ask();
    else figure.ariaBusy = "false";
  }

  model.on("msg:custom", receive);
  ask();
  return () => {
    clearTimeout(timer);
    model.off("msg:custom", receive);
  };
}

export default { render };
