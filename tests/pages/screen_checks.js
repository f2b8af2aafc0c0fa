// Defines faults(), which lists what a reader of the page as it is now shown would stumble over.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();

  // The relative luminance, as in WCAG 2, of colours painted over each other.
  function luminance(colours) {
    const key = colours.join();
    if (!known.has(key)) {
      for (const colour of ["#fff", ...colours]) {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
      }
      const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map((it) => it / 255)
        .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
      known.set(key, 0.2126 * r + 0.7152 * g + 0.0722 * b);
    }
    return known.get(key);
  }

  function contrast(element) {
    const grounds = [], style = getComputedStyle(element);
    for (let it = element; it; it = it.parentElement) grounds.unshift(getComputedStyle(it).backgroundColor);
    const ink = element instanceof SVGElement ? style.fill : style.color;
    const both = [luminance(grounds), luminance([...grounds, ink])];
    return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
  }

  function* textFaults() {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
      const text = texts.currentNode, element = text.parentElement;
      if (!text.data.trim() || !element.checkVisibility()) continue;
      if (contrast(element) < 4.5) yield `faint: ${text.data.slice(0, 40)}`;
      if (element.closest("code, dd")) continue;
      for (const word of text.data.matchAll(/(?<!\S)\p{L}{2,20}(?=[.,]?(\s|$))/gu)) {
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map((it) => it.top)).size > 1) yield `broken: ${word[0]}`;
      }
    }
  }

  function* widthFaults() {
    if (document.documentElement.scrollWidth > innerWidth) yield "the page scrolls sideways";
    for (const box of all(".scroll, .tree")) {
      if (box.scrollWidth <= box.clientWidth + 1) continue;
      if (box.querySelector("img")) yield `figure cut off: ${box.ariaLabel}`;
      if (!getComputedStyle(box, "::before").content.includes("Scroll")) yield `no cue: ${box.ariaLabel}`;
    }
  }

  window.faults = async () => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    const frame = () => new Promise(requestAnimationFrame);
    await frame();
    await frame();
    while (![...document.images].every((it) => it.complete)) await frame();
    await frame();
    await frame();
    return [...new Set([...widthFaults(), ...textFaults()])];
  };
}
