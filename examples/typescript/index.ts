// A web server with its page in a ConfigMap. Run `npm start -- up`, `preview` or `destroy`.

import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { LocalWorkspace } from "@pulumi/pulumi/automation";

async function program(): Promise<Record<string, pulumi.Output<string>>> {
  const namespace = new k8s.core.v1.Namespace("web").metadata.name;
  const labels = { app: "web" };

  const page = new k8s.core.v1.ConfigMap("page", {
    metadata: { namespace },
    data: { "index.html": "<h1>Hello</h1>" },
  });

  new k8s.apps.v1.Deployment("web", {
    metadata: { namespace },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          containers: [
            { name: "nginx", image: "nginx:1.29", volumeMounts: [{ name: "page", mountPath: "/usr/share/nginx/html" }] },
          ],
          volumes: [{ name: "page", configMap: { name: page.metadata.name } }],
        },
      },
    },
  });

  const service = new k8s.core.v1.Service("web", {
    metadata: { namespace },
    spec: { selector: labels, ports: [{ port: 80 }] },
  });

  return { namespace, address: service.spec.clusterIP };
}

async function main(command: string | undefined): Promise<void> {
  if (command !== "up" && command !== "preview" && command !== "destroy") {
    throw new Error("Give a command: up, preview or destroy");
  }
  const stack = await LocalWorkspace.createOrSelectStack({ projectName: "web", stackName: "dev", program });
  await stack[command]({ onOutput: (text: string) => process.stdout.write(text) });
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(String(error));
  process.exitCode = 1;
});
