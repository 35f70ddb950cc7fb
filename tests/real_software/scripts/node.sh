# needs: node
cat >main.js <<'END'
const { execFileSync } = require("child_process");
const { Worker } = require("worker_threads");
const records = Array.from({ length: 50000 }, (_, i) => ({ id: i, name: `n${i}` }));
const packed = require("zlib").gzipSync(JSON.stringify(records));
console.log(require("crypto").createHash("sha256").update(packed).digest("hex"));
const recurse = () => recurse() + 1;
try { recurse(); } catch (error) { console.log(error.name); }

// A WebAssembly load far beyond its memory, which V8 catches with its own SIGSEGV handler.
const wasm = Buffer.from(
    "0061736d01000000" + "0105016000017f" + "03020100" + "0503010001" + "07050101660000" +
    "0a0b01090041808008280200" + "0b", "hex");
const load = new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports.f;
try { load(); } catch (error) { console.log(error.message); }

console.log(execFileSync("echo", ["child"]).toString());
new Worker("require('worker_threads').parentPort.postMessage(6 * 7)", { eval: true })
    .on("message", console.log);
END
node main.js
