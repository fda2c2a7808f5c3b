/** Separate from the schemas, so that source analysis starts without loading zod. */
export const HTTP_METHODS = ['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

export const parseHttpMethod = (name = '') => HTTP_METHODS.find((method) => method === name.toUpperCase());
