# Untested: this image has not been built yet. docs/operations.md says how it is meant to be used.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
# The optional peers that a cluster needs become dependencies, at their locked versions.
RUN npm pkg set "dependencies.pg=$(node -p 'require("./package.json").devDependencies.pg')" \
      "dependencies.bullmq=$(node -p 'require("./package.json").devDependencies.bullmq')" \
  && npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
  && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# An agent file in /app/agent can import "glassloop" and "zod", even with a package.json of its own.
RUN ln -s /app /app/node_modules/glassloop && install -d -o node -g node /app/agent
WORKDIR /app/agent
USER node
EXPOSE 8420
ENTRYPOINT ["node", "/app/dist/cli/bin.js"]
CMD ["--help"]
