() => {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const luminance = (colour) => {
    const [red, green, blue] = colour
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (node) => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const hasText = (node) =>
    [...node.childNodes].some((child) => child instanceof Text && child.data.trim());
  const faint = {};
  for (const node of document.body.querySelectorAll("*")) {
    if (!hasText(node) || !node.checkVisibility()) continue;
    const pair = [channels(getComputedStyle(node).color), behind(node)].map(luminance);
    const contrast = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    if (contrast < 4.5) faint[node.textContent] = contrast.toFixed(2);
  }
  return faint;
}
