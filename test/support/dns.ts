import dns2 from 'dns2';

const { Packet } = dns2;

/**
 * A real DNS responder on loopback. Change `a` and `txt` (lower-case name → values) at any time;
 * an IPv6 value in `a` is served as AAAA. Names in `failing` get SERVFAIL.
 */
export async function startDnsServer() {
  const a = new Map<string, string[]>();
  const txt = new Map<string, string[]>();
  const failing = new Set<string>();
  const queries: string[] = [];

  const server = dns2.createUDPServer((request, send) => {
    const response = Packet.createResponseFromRequest(request);
    const { name: queriedName, type } = request.questions[0];
    const name = queriedName.toLowerCase();
    const addAnswer = (record) =>
      response.answers.push({ name: queriedName, type, class: Packet.CLASS.IN, ttl: 0, ...record });
    queries.push(name);
    response.header.ra = 1;
    if (failing.has(name)) response.header.rcode = 2;
    else if (!a.has(name) && !txt.has(name)) response.header.rcode = 3;
    else if (type === Packet.TYPE.TXT) {
      for (const value of txt.get(name) ?? []) addAnswer({ data: value.match(/.{1,255}/g) });
    } else {
      for (const address of a.get(name) ?? []) {
        if (type === (address.includes(':') ? Packet.TYPE.AAAA : Packet.TYPE.A)) addAnswer({ address });
      }
    }
    send(response);
  });
  await server.listen(0, '127.0.0.1');

  return {
    /** `host:port`, as `SERVICE_DNS_SERVERS` takes it. */
    server: `127.0.0.1:${server.address().port}`,
    a,
    txt,
    failing,
    queries,
    close: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}
