// Runs in the page, before its own code.
globalThis.bench = {
  /** Milliseconds from the navigation to the first frame that holds this many steps. */
  async shown(steps) {
    while (!document.querySelector(`[data-step="${steps}"]`)) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
  },

  /** Scrolls down from the top by so many pixels a frame, and gives the time between frames. */
  async scroll(pixels, frames) {
    const scroller = document.querySelector("main .scroll");
    const gaps = [];
    scroller.scrollTop = 0;
    for (let settling = 0; settling < 10; settling++) await new Promise(requestAnimationFrame);
    for (let last = await new Promise(requestAnimationFrame); gaps.length < frames; ) {
      const before = scroller.scrollTop;
      scroller.scrollTop += pixels;
      // A short run is scrolled again and again.
      if (scroller.scrollTop === before) scroller.scrollTop = 0;
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  },
};
