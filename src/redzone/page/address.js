// Keeps a page's state in its address, as #name=value&..., for links, Back, Forward and a reload.

// Browsers refuse more than 200 changes of the address in ten seconds, and a held key makes more.
const ADDRESS_PACE = { burst: 50, milliseconds: 100 };

class Address {
  /** `onTravel` is called when the reader has gone to another address of this page. */
  constructor(onTravel) {
    this.busyUntil = 0;
    onpopstate = () => {
      clearTimeout(this.timer);
      this.gesture = this.owesEntry = undefined;
      onTravel();
    };
  }

  read() {
    return new URLSearchParams(location.hash.slice(1));
  }

  /**
   * Adds a step to the history, without the empty `values`. Changes in a row that name the same
   * `gesture`, such as the letters of a search, are one step.
   */
  write(values, gesture) {
    const hash = `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
    clearTimeout(this.timer);
    if (hash === (location.hash || "#")) return;
    this.owesEntry ||= !gesture || gesture !== this.gesture;
    this.gesture = gesture;
    this.change(hash);
  }

  /** Spells out the present step, as when an address left something to be chosen. */
  amend(values) {
    this.gesture = "amending";
    this.write(values, this.gesture);
  }

  change(hash) {
    const { burst, milliseconds } = ADDRESS_PACE;
    const now = performance.now();
    if (this.busyUntil - now > burst * milliseconds) {
      this.timer = setTimeout(() => this.change(hash), milliseconds);
      return;
    }
    this.busyUntil = Math.max(this.busyUntil, now) + milliseconds;
    history[this.owesEntry ? "pushState" : "replaceState"](null, "", hash);
    this.owesEntry = false;
  }
}
