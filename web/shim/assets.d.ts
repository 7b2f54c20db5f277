// What esbuild makes of imports that are not code.
declare module "*.wasm" {
  const address: string;
  export default address;
}
