// The views' own pictures, and what can be read from their pixels.

const pictures = await Promise.all(
  report.images.map((png) => {
    const bytes = Uint8Array.from(atob(png), (char) => char.charCodeAt(0));
    return createImageBitmap(new Blob([bytes], { type: "image/png" }));
  }),
);
const dropper = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** Red, green, blue and alpha at a point of the view's window, by default the picture's centre. */
function pixelOf({ image }, point = image && centreOf(image.frame)) {
  if (!image) return [0, 0, 0, 0];
  const [x, y] = point.map((at, axis) => Math.floor(at - image.frame[axis]));
  dropper.clearRect(0, 0, 1, 1);
  dropper.drawImage(pictures[image.index], -x, -y);
  return dropper.getImageData(0, 0, 1, 1).data;
}

function isOpaque(view, point) {
  return pixelOf(view, point)[3] > 127;
}

/** A window's background, against which its text is meant to be read, and an ink that suits it. */
function paletteOf(root) {
  const [red, green, blue] = isOpaque(root) ? pixelOf(root) : [239, 239, 239];
  const isLight = 0.3 * red + 0.6 * green + 0.1 * blue > 127;
  return { backdrop: `rgb(${red} ${green} ${blue})`, ink: isLight ? "#000" : "#fff" };
}
