// Answers requests with onnxruntime-web. See support.py.
const readline = require("node:readline");
const ort = require("onnxruntime-web");

ort.env.wasm.numThreads = 1;

const bytes = (text) => new Uint8Array(Buffer.from(text, "base64"));
const mapped = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const tensor = ({ type, data, dims }) =>
  new ort.Tensor(type, type === "string" ? data : new Float32Array(bytes(data).buffer), dims);
const plain = ({ type, data, dims }) => ({
  dims,
  data: Array.from(data, type === "string" ? String : Number),
});

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const session = await ort.InferenceSession.create(bytes(request.model));
    console.log(JSON.stringify(mapped(await session.run(mapped(request.feeds, tensor)), plain)));
    await session.release();
  }
}

main();
