import { type CallToolResult, createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import type { Request as NodeRequest, Response as NodeResponse } from 'express';
import { z } from 'zod';
import { getMcpResourceUrl } from '../../core/identity/accounts/mcp-connections.ts';
import { authorizeActor } from '../../core/identity/members/roles.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { ClientError } from '../../core/platform/errors.ts';
import { readManifest } from '../../lib/manifest.ts';
import { pickHeaders, sendFetchResponse } from '../auth/fetch-adapter.ts';
import { createBodyReader } from '../rest.ts';
import { type McpTool, mcpTools } from './tools.ts';
import { UNTRUSTED_DATA_NOTICE } from './untrusted.ts';

const INSTRUCTIONS = `Assay pentests this workspace's own verified applications and tracks the issues that it proves. ${UNTRUSTED_DATA_NOTICE}`;

async function runTool(
  core: Core,
  actor: Actor,
  tool: McpTool,
  input: Record<string, unknown>,
): Promise<CallToolResult> {
  try {
    authorizeActor(actor, tool);
    const structuredContent = { notice: UNTRUSTED_DATA_NOTICE, ...(await tool.run(core, actor, input)) };
    return { structuredContent, content: [{ type: 'text', text: JSON.stringify(structuredContent) }] };
  } catch (err) {
    if (!(err instanceof ClientError)) core.log.error({ err, tool: tool.title }, 'MCP tool failed');
    const text = err instanceof ClientError ? err.message : 'Internal server error';
    return { isError: true, content: [{ type: 'text', text }] };
  }
}

/** Stateless Streamable HTTP: each request gets a new `McpServer` bound to the authenticated actor. */
export function createMcpRequestHandler(core: Core) {
  const serverInfo = { name: 'assay', title: 'Assay', version: readManifest().version };
  const readBody = createBodyReader({ body: z.unknown() });

  function createServerForActor(actor: Actor) {
    // The tools never change, so no client needs to hold a stream open.
    const server = new McpServer(serverInfo, {
      instructions: INSTRUCTIONS,
      capabilities: { tools: { listChanged: false } },
    });
    for (const [name, tool] of Object.entries(mcpTools)) {
      const { title, description, input: inputSchema, scope } = tool;
      const annotations = { readOnlyHint: scope === 'read', ...tool.hints };
      server.registerTool(name, { title, description, inputSchema, annotations }, (input) =>
        runTool(core, actor, tool, input),
      );
    }
    return server;
  }

  const handler = createMcpHandler(({ authInfo }) => createServerForActor(authInfo?.extra?.actor as Actor), {
    maxSubscriptions: 0,
    logger: core.log,
  });

  return async (actor: Actor, request: NodeRequest, response: NodeResponse) => {
    const parsedBody = request.method === 'POST' ? await readBody(request, response) : undefined;
    const headerNames = Object.keys(request.headers).filter((name) => /^(accept|content-type|mcp-.*)$/.test(name));
    const fetchRequest = new Request(getMcpResourceUrl(core), {
      method: request.method,
      headers: pickHeaders(request, ...headerNames),
    });
    const authInfo = { token: '', clientId: actor.mcpClient ?? '', scopes: [...actor.scopes], extra: { actor } };
    await sendFetchResponse(response, await handler.fetch(fetchRequest, { authInfo, parsedBody }));
  };
}
