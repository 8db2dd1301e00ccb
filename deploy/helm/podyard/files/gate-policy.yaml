# Made by `make chart`. Do not edit.
apiVersion: admissionregistration.k8s.io/GATE_API
kind: MutatingAdmissionPolicy
metadata:
  name: podyard-gate
  labels:
    app.kubernetes.io/name: podyard
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind:
    apiVersion: podyard.io/v1
    kind: PlacementHold
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    - apiGroups:
      - batch
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - jobs
  matchConditions:
  - name: held
    expression: 'params.spec.way == ''gate'' && (request.resource.resource == ''pods''
      ? (!has(object.spec.nodeName) && request.namespace == params.spec.podNamespace
      && ((has(params.spec.podName) && (has(object.metadata.name) ? object.metadata.name
      : '''') == params.spec.podName) || (has(params.spec.podPrefix) && has(object.metadata.generateName)
      && object.metadata.generateName.startsWith(params.spec.podPrefix) && (object.metadata.generateName
      == params.spec.podPrefix || size(params.spec.podPrefix) == 58)))) : (request.namespace
      == ''podyard-holds'' && has(request.dryRun) && request.dryRun && request.name
      == params.metadata.name))'
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: 'request.resource.resource == ''pods'' ? Object{metadata: Object.metadata{labels:
        {''podyard.io/operation'': string(params.spec.operation)}}, spec: Object.spec{schedulingGates:
        [Object.spec.schedulingGates{name: ''podyard.io/move''}]}} : Object{metadata:
        Object.metadata{annotations: {''podyard.io/gate-proof'': ''yes''}}}'
---
apiVersion: admissionregistration.k8s.io/GATE_API
kind: MutatingAdmissionPolicyBinding
metadata:
  name: podyard-gate
  labels:
    app.kubernetes.io/name: podyard
spec:
  policyName: podyard-gate
  paramRef:
    namespace: podyard-holds
    selector: {}
    parameterNotFoundAction: Allow
