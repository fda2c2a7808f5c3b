import { z } from 'zod';
import { LoginHint } from '../contracts/credentials.ts';
import { looksLikeSignIn } from '../policy/unsafe-actions.ts';
import { runConversation } from './conversation.ts';
import { BASE_INSTRUCTIONS } from './prompt-context.ts';
import { createSendRequestsTool, type RequestContext } from './target-tools.ts';
import { defineTool, type LlmContext } from './task.ts';

const INSTRUCTIONS = `${BASE_INSTRUCTIONS}

Assay could not find out how to sign in to this application. Read its pages and scripts, and describe the sign-in. You never see or send the password; Assay does that from your description.`;

/** Asks the model to find the sign-in. `trySignIn` returns the reason why a hint failed, or undefined if it worked. */
export function describeSignIn(
  llmContext: LlmContext,
  toolContext: RequestContext,
  trySignIn: (hint: LoginHint) => Promise<string | undefined>,
) {
  const { engine, origin } = toolContext;
  const buildPageStep = (url: string) => ({ name: 'page', role: null, method: 'GET' as const, url, headers: [] });

  /**
   * Prompt injection could make the model name a comment form, so the password is sent only to a URL that looks like a
   * sign-in or has a password field.
   */
  async function isSignIn({ loginUrl, login }: LoginHint): Promise<boolean> {
    if (looksLikeSignIn(loginUrl.replace(/\?.*/s, ''))) return true;
    const result = await engine.exchange({ targetId: null, steps: [buildPageStep(origin + loginUrl)] });
    return login?.method !== 'json' && /<input[^>]+type=["']?password/i.test(result.responses[0]?.body ?? '');
  }

  return runConversation(llmContext, {
    instructions: INSTRUCTIONS,
    prompt: `The application is at ${origin}. Start with its home page.`,
    tools: {
      read_page: defineTool({
        description: 'Read a page or script anonymously.',
        input: z.object({ path: LoginHint.shape.loginUrl.describe('A path on the application') }),
        run: ({ path }) => createSendRequestsTool(toolContext).run({ steps: [buildPageStep(path)] }),
      }),
    },
    finish: {
      description: 'Describe the sign-in, and have Assay try it.',
      input: LoginHint,
      validate: async (hint) => ((await isSignIn(hint)) ? trySignIn(hint) : 'Nothing shows that this URL is a sign-in'),
    },
  });
}
