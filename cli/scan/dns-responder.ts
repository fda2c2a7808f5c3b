import type { AddressInfo } from 'node:net';
import dns2 from 'dns2';

const { Packet } = dns2;
const NXDOMAIN = 3;

/** A DNS server on loopback that holds one TXT record, so that a local target is verified like any other. */
export async function startDnsResponder() {
  let record: { name: string; value: string } | undefined;
  const server = dns2.createUDPServer((request, send) => {
    const response = Packet.createResponseFromRequest(request);
    const [question] = request.questions;
    if (record && question?.type === Packet.TYPE.TXT && question.name.toLowerCase() === record.name) {
      response.answers.push(Packet.createResourceFromQuestion(question, { ttl: 0, data: record.value }));
    } else response.header.rcode = NXDOMAIN;
    send(response);
  });
  await server.listen(0, '127.0.0.1');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    publish(published: { name: string; value: string }) {
      record = published;
    },
    close: () => void server.close(),
  };
}
