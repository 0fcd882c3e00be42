// Resolve every call in a JavaScript or TypeScript package with the TypeScript compiler.
//
// Run in the package's folder, with the node_modules that holds the compiler as the argument and a JSON list of the
// package's files on stdin. Prints what truth.py reads.

const fs = require("node:fs");
const path = require("node:path");
const modules = process.argv[2];
const ts = require(path.join(modules, "typescript"));

const files = JSON.parse(fs.readFileSync(0, "utf8"));
const program = ts.createProgram(files, {
  allowJs: true,
  checkJs: true,
  noEmit: true,
  strict: true,
  esModuleInterop: true,
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.Preserve,
  typeRoots: [path.join(modules, "@types")],
  types: ["node"],
  // A package that imports or augments itself by name means its sources, not its built copy.
  paths: { [require(path.resolve("package.json")).name]: [path.resolve("src/index.ts")] },
});
const checker = program.getTypeChecker();
const paths = new Map(files.map((file) => [program.getSourceFile(file), file]));
const functions = new Map(); // by the node that has the body
const declared = new Map(); // the same records, by every node that a symbol or signature may name as its declaration

function walk(node, visit) {
  visit(node);
  ts.forEachChild(node, (child) => walk(child, visit));
}

function place(node) {
  const file = node.getSourceFile();
  return { path: paths.get(file), line: file.getLineAndCharacterOfPosition(node.getStart()).line + 1 };
}

function isWrapper(node) {
  return ts.isParenthesizedExpression(node) || ts.isAssertionExpression(node) || ts.isNonNullExpression(node)
    || ts.isSatisfiesExpression(node);
}

function unwrap(node) {
  return isWrapper(node) ? unwrap(node.expression) : node;
}

function lastName(expression) {
  const node = unwrap(expression);
  return ts.isIdentifier(node) ? node : ts.isPropertyAccessExpression(node) ? node.name : undefined;
}

// What gives a function expression its name: `const f =`, `f:`, a class field, or `a.b.f =`.
function holderOf(node) {
  const parent = node.parent;
  if (isWrapper(parent)) return holderOf(parent);
  if (ts.isVariableDeclaration(parent) || ts.isPropertyAssignment(parent) || ts.isPropertyDeclaration(parent)) {
    return parent;
  }
  const isAssignment = ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.EqualsToken;
  return isAssignment && parent.left.getText() !== "module.exports" ? parent.left : undefined;
}

function addFunction(node) {
  const isExpression = ts.isFunctionExpression(node) || ts.isArrowFunction(node);
  if (!(isExpression || ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node)) || !node.body) return;
  const holder = isExpression ? holderOf(node) : undefined;
  const name = holder ? holder.name ?? lastName(holder) : node.name;
  if (!name || !ts.isMemberName(name)) return;
  const overloads = isExpression ? [] : (checker.getSymbolAtLocation(name)?.declarations ?? []).filter(
    (other) => other.kind === node.kind && other.parent === node.parent && !other.body,
  );
  const owner = (holder ?? node).parent;
  const isDescriptor = ts.isObjectLiteralExpression(owner) && ["get", "set"].includes(name.text)
    && ts.isCallExpression(owner.parent) && lastName(owner.parent.expression)?.text === "defineProperty";
  const record = {
    ...place(name),
    name: name.text,
    symbol: ts.isClassLike(owner) && owner.name ? `${owner.name.text}.${name.text}` : name.text,
    overloads: overloads.map((overload) => place(overload.name).line),
    eligible: !isDescriptor,
  };
  functions.set(node, record);
  for (const declaration of [node, ...overloads]) declared.set(declaration, record);
  if (holder) declared.set(holder, record);
  if (holder && ts.isPropertyAccessExpression(holder)) declared.set(holder.parent, record);
}

function declarationsOf(name) {
  const symbol = checker.getSymbolAtLocation(name);
  const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return target?.declarations ?? [];
}

function recordsOf(declarations) {
  return [...new Set(declarations.map((declaration) => declared.get(declaration)).filter(Boolean))];
}

function isParameter(declaration) {
  return ts.isParameter(ts.isBindingElement(declaration) ? ts.walkUpBindingElementsAndPatterns(declaration) : declaration)
    && !ts.isParameterPropertyDeclaration(declaration, declaration.parent);
}

// `const g = f`, `g: a.f`, `this.g = this.f.bind(this)` or `const { f: g } = a`.
function isPlainAlias(declaration) {
  if (ts.isBindingElement(declaration)) return !declaration.initializer;
  if (ts.isVariableDeclaration(declaration) && ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Let) return false;
  const assignment = ts.isPropertyAccessExpression(declaration) ? declaration.parent : declaration;
  const value = assignment.initializer ?? assignment.right;
  if (!value) return false;
  return ts.isCallExpression(value) ? lastName(value.expression)?.text === "bind" : Boolean(lastName(value));
}

function resolve(name) {
  const declarations = declarationsOf(name);
  const direct = recordsOf(declarations);
  if (direct.length) return { answer: "function", records: direct };
  if (declarations.length && declarations.every(isParameter)) return { answer: "parameter" };
  const type = checker.getNonNullableType(checker.getTypeAtLocation(name));
  const signatures = (type.isUnion() ? type.types : [type])
    .flatMap((member) => member.getCallSignatures())
    .map((signature) => signature.declaration)
    .filter(Boolean);
  // A function documented with JSDoc overloads has its signatures in the comments.
  const held = recordsOf(signatures.map((node) => (ts.isJSDocSignature(node) ? node.parent.parent.parent : node)));
  const indirect = held.every((record) => record.name !== name.text);
  // Types are structural: `browser ? draw : noop` has the type of `noop`, which says nothing of what is called.
  if (held.length && indirect && !declarations.every(isPlainAlias)) return { answer: "unresolved" };
  if (held.length) return { answer: "function", records: held, indirect };
  if (!declarations.length) return { answer: "unresolved" };
  const isOutside = (node) => !paths.has(node.getSourceFile());
  if (declarations.every(isOutside)) return { answer: "outside" };
  if (declarations.every((node) => ts.isTypeElement(node) || ts.isMethodDeclaration(node))) return { answer: "signature" };
  return { answer: signatures.length && signatures.every(isOutside) ? "outside" : "unresolved" };
}

function calledName(node) {
  const callee = ts.isCallExpression(node) || ts.isDecorator(node) ? node.expression
    : ts.isTaggedTemplateExpression(node) ? node.tag : undefined;
  const name = callee && lastName(callee);
  if (!name || !["call", "apply"].includes(name.text) || !ts.isPropertyAccessExpression(name.parent)) return name;
  // `f.call(…)` calls f, unless `call` is the package's own method.
  return recordsOf(declarationsOf(name)).length ? name : lastName(name.parent.expression);
}

function constructorName(node) {
  if (ts.isNewExpression(node)) return lastName(node.expression);
  return ts.isPropertyAccessExpression(node) && node.name.text === "prototype" ? lastName(node.expression) : undefined;
}

const sites = [];
for (const file of paths.keys()) walk(file, addFunction);
for (const file of paths.keys()) {
  walk(file, (node) => {
    const constructed = constructorName(node);
    for (const record of (constructed && resolve(constructed).records) ?? []) record.eligible = false;
    const name = calledName(node);
    if (!name) return;
    const { records = [], ...answer } = resolve(name);
    sites.push({ ...place(name), name: name.text, ...answer, targets: records.map(({ path, line }) => [path, line]) });
  });
}
process.stdout.write(JSON.stringify({ functions: [...functions.values()], sites }));
