/** SQLite's driver is a native module, which no bundler can hold. */
export default { serverExternalPackages: ["@photostructure/sqlite"] };
