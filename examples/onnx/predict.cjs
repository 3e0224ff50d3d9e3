// Label one record with onnxruntime-web. With named inputs, no encoding code is needed.
//
//   npm install onnxruntime-web
//   fuzzc train examples/data/iris.csv -o iris.json
//   fuzzc compile iris.json -o iris.onnx --named-inputs
//   node examples/onnx/predict.cjs iris.onnx '{"petal_length": 1.4, "petal_width": 0.2}'
const { readFileSync } = require("node:fs");
const ort = require("onnxruntime-web");

// A column that the record lacks is passed as missing.
function column(type, value) {
  return type === "string"
    ? new ort.Tensor("string", [String(value ?? "")], [1, 1])
    : new ort.Tensor("float32", [Number(value ?? NaN)], [1, 1]);
}

async function main(model, json) {
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(readFileSync(model));
  const record = JSON.parse(json);
  const feeds = session.inputMetadata.map(({ name, type }) => [name, column(type, record[name])]);
  const { label, probabilities } = await session.run(Object.fromEntries(feeds));
  console.log(`${label.data[0]}\t${Math.max(...probabilities.data).toFixed(3)}`);
}

main(...process.argv.slice(2));
