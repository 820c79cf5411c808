# Bundled readiness rules, in the form that users give their own.
argo-cd:
  # An Application has no observedGeneration, so the revision that was compared stands in for one.
  argoproj.io/Application:
    description: it to be synced and healthy
    ready:
      - jsonpath={$[?@.sync.status=='Synced' && @.sync.comparedTo.source.targetRevision==$.spec.source.targetRevision]}
      - jsonpath={.status.health.status}=Healthy
  argoproj.io/ApplicationSet:
    ready: condition=ResourcesUpToDate

cert-manager:
  cert-manager.io/Certificate:
    ready: condition=Ready
  cert-manager.io/CertificateRequest:
    ready: condition=Ready
    failed:
      - condition=Denied
      - condition=InvalidRequest
      - jsonpath={.status.conditions[?@.type=='Ready'].reason}=Failed
  cert-manager.io/ClusterIssuer:
    ready: condition=Ready
  cert-manager.io/Issuer:
    ready: condition=Ready

gateway-api:
  gateway.networking.k8s.io/GatewayClass:
    ready: condition=Accepted
  gateway.networking.k8s.io/Gateway:
    ready: [condition=Accepted, condition=Programmed]
  gateway.networking.k8s.io/HTTPRoute: &route
    description: its gateways to accept it and resolve its references
    ready:
      - jsonpath={.status.parents[0].conditions[?@.type=='Accepted']}
      - >-
        jsonpath={$[?@.parents && !@.parents[*].conditions[?(@.type=='Accepted' || @.type=='ResolvedRefs')
        && (@.status!='True' || @.observedGeneration<$.metadata.generation)]]}
  gateway.networking.k8s.io/GRPCRoute: *route
  gateway.networking.k8s.io/TCPRoute: *route
  gateway.networking.k8s.io/TLSRoute: *route
  gateway.networking.k8s.io/UDPRoute: *route

prometheus-operator:
  monitoring.coreos.com/Alertmanager: &server
    ready: [condition=Reconciled, condition=Available]
  monitoring.coreos.com/Prometheus: *server
  monitoring.coreos.com/PrometheusAgent: *server
  monitoring.coreos.com/ThanosRuler: *server
