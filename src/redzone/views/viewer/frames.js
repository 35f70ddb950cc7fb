// Arithmetic on frames, which are [x, y, width, height].

const AXES = [0, 1];
const EVERYWHERE = [-1e9, -1e9, 2e9, 2e9];
const endOf = (frame, axis) => frame[axis] + frame[axis + 2];
const centreOf = (frame) => AXES.map((axis) => frame[axis] + frame[axis + 2] / 2);
const shifted = ([x, y, width, height], [dx, dy]) => [x + dx, y + dy, width, height];

function overlap(a, b) {
  return a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
}

function holds(outer, inner) {
  return AXES.every((axis) => outer[axis] <= inner[axis] && endOf(inner, axis) <= endOf(outer, axis));
}

/** Null if they do not even touch. */
function intersection(a, b) {
  const start = AXES.map((axis) => Math.max(a[axis], b[axis]));
  const size = AXES.map((axis) => Math.min(endOf(a, axis), endOf(b, axis)) - start[axis]);
  return Math.min(...size) < 0 ? null : [...start, ...size];
}

/** The move that brings `frame` to the middle of `room`, on each axis where it is out of view. */
function moveIntoView(frame, room) {
  return AXES.map((axis) => {
    const seen = Math.min(endOf(frame, axis), endOf(room, axis)) - Math.max(frame[axis], room[axis]);
    const isInView = seen >= Math.min(frame[axis + 2], room[axis + 2] / 2) - 1;
    return isInView ? 0 : centreOf(room)[axis] - centreOf(frame)[axis];
  });
}
