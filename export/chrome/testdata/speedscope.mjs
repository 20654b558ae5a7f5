// Loads a file with speedscope's importer, and prints what speedscope would show.
//
//	node speedscope.mjs FOLDER-OF-THE-NPM-PACKAGE FILE

import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

const [speedscope, file] = process.argv.slice(2);

// The package holds the web page's script, and exports nothing. So run that as far as
// the statement that loads the importer, which is before it needs a real page.
const folder = path.join(speedscope, "dist", "release");
const bundle = fs.readdirSync(folder).find((name) => /^speedscope-.*\.js$/.test(name));
const script = fs.readFileSync(path.join(folder, bundle), "utf8");
const [, module] = script.match(/\((\w+),\{[^{}]*importProfileGroupFromText:/);
const loading = script.match(new RegExp(String.raw`var (\w+)=Promise\.resolve\(\)\.then\(\(\)=>\(\w+\(\),${module}\)\);`));

const warnings = [];
const page = {
  console: { log() {}, warn: (text) => warnings.push(text) },
  location: { hash: "", protocol: "file:" },
  document: {},
  matchMedia: () => ({ matches: false, addListener() {}, addEventListener() {} }),
  localStorage: {},
  setTimeout,
  clearTimeout,
  TextDecoder,
  TextEncoder,
};
page.window = page.self = page;
const importer = await vm.runInNewContext(`${script.slice(0, loading.index)}${loading[0]}return ${loading[1]}})()`, page);
const group = await importer.importProfileGroupFromText(file, fs.readFileSync(file, "utf8"));

// Each path's calls, and their time in nanoseconds.
const paths = {};
for (const profile of group.profiles) {
  const open = [];
  profile.forEachCall(
    (node, time) => open.push({ path: open.length ? `${open.at(-1).path};${node.frame.name}` : node.frame.name, time }),
    (node, time) => {
      const call = open.pop();
      const sums = (paths[call.path] ??= { calls: 0, wall: 0 });
      sums.calls++;
      sums.wall += Math.round((time - call.time) * 1000);
    },
  );
}
// It remarks on an E with other args than its B, and ends the span all the same.
const troubles = warnings.filter((text) => !/\. Ending .* instead\.$/s.test(text));
console.log(JSON.stringify({ profiles: group.profiles.map((p) => p.getName()), paths, troubles }));
