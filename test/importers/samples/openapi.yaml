openapi: 3.0.3
info: { title: Notes, version: "1" }
servers:
  - url: https://{region}.elsewhere.example/{base}/
    variables: { region: { default: eu }, base: { default: v2 } }
security: [{ bearer: [] }]
paths:
  /login:
    post:
      security: []
      requestBody:
        content:
          application/json:
            example: { email: me@example.com, password: SECRET-password }
  /notes/{noteId}:
    parameters:
      - { name: noteId, in: path, required: true, schema: { type: string, format: uuid } }
      - { name: view, in: query, schema: { enum: [short, long] } }
    get:
      summary: Read a café note
      parameters:
        - { name: view, in: query, example: long }
        - { name: since, in: query, example: 2024-03-01 }
        - { name: cursor, in: query, schema: { type: string } }
        - { name: X-Tenant, in: header, schema: { type: string, default: acme } }
        - { name: Authorization, in: header, example: SECRET-header }
    put:
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Note" }
components:
  schemas:
    Base:
      properties:
        id: { type: integer, readOnly: true }
        rank: { type: integer, minimum: 10, exclusiveMinimum: true, multipleOf: 5 }
    Note:
      allOf:
        - $ref: "#/components/schemas/Base"
        - properties:
            tags: { type: array, items: { type: string, maxLength: 3 } }
            parent: { $ref: "#/components/schemas/Note" }
