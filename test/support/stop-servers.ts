export default async function stopServers() {
  await Promise.all(globalThis.penstockServers.map((server) => server.stop()));
}
