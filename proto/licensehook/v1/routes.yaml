# The REST route of every RPC.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: licensehook.v1.InboxService.ListEvents
      get: /v1/events
    - selector: licensehook.v1.InboxService.GetEvent
      get: /v1/events/{event_id}
    - selector: licensehook.v1.InboxService.GetEventBody
      get: /v1/events/{event_id}/body
    - selector: licensehook.v1.InboxService.EraseEventBody
      post: /v1/events/{event_id}:erase
      body: "*"
    - selector: licensehook.v1.WorkService.LeaseWork
      post: /v1/queues/{queue}/work:lease
      body: "*"
    - selector: licensehook.v1.WorkService.ExtendWork
      post: /v1/work:extend
      body: "*"
    - selector: licensehook.v1.WorkService.CompleteWork
      post: /v1/work:complete
      body: "*"
    - selector: licensehook.v1.WorkService.FailWork
      post: /v1/work:fail
      body: "*"
    - selector: licensehook.v1.WorkService.HandBackWork
      post: /v1/work:handBack
      body: "*"
    - selector: licensehook.v1.WorkService.ListWorkItems
      get: /v1/work
    - selector: licensehook.v1.WorkService.GetWorkItem
      get: /v1/work/{id}
    - selector: licensehook.v1.WorkService.RetryWorkItem
      post: /v1/work/{id}:retry
      body: "*"
    - selector: licensehook.v1.WorkService.CancelWorkItem
      post: /v1/work/{id}:cancel
      body: "*"
    - selector: licensehook.v1.WorkService.BulkRetryWork
      post: /v1/work:retry
      body: "*"
    - selector: licensehook.v1.WorkService.BulkCancelWork
      post: /v1/work:cancel
      body: "*"
    - selector: licensehook.v1.WorkService.ReplayEvent
      post: /v1/events/{event_id}:replay
      body: "*"
    - selector: licensehook.v1.WorkService.BulkReplayEvents
      post: /v1/events:replay
      body: "*"
    - selector: licensehook.v1.WorkService.ListQueues
      get: /v1/queues
    - selector: licensehook.v1.WorkService.PauseQueue
      post: /v1/queues/{queue}:pause
      body: "*"
    - selector: licensehook.v1.WorkService.ResumeQueue
      post: /v1/queues/{queue}:resume
      body: "*"
    - selector: licensehook.v1.WorkService.BackfillQueue
      post: /v1/queues/{queue}:backfill
      body: "*"
    - selector: licensehook.v1.WorkService.DeleteQueue
      delete: /v1/queues/{queue}
    - selector: licensehook.v1.QuarantineService.ListQuarantine
      get: /v1/quarantine
    - selector: licensehook.v1.QuarantineService.GetQuarantineEntry
      get: /v1/quarantine/{id}
    - selector: licensehook.v1.QuarantineService.GetQuarantineBody
      get: /v1/quarantine/{id}/body
    - selector: licensehook.v1.QuarantineService.EraseQuarantineBody
      post: /v1/quarantine/{id}:erase
      body: "*"
    - selector: licensehook.v1.QuarantineService.ReleaseQuarantine
      post: /v1/quarantine/{id}:release
      body: "*"
    - selector: licensehook.v1.QuarantineService.DismissQuarantine
      post: /v1/quarantine/{id}:dismiss
      body: "*"
    - selector: licensehook.v1.QuarantineService.BulkReleaseQuarantine
      post: /v1/quarantine:release
      body: "*"
    - selector: licensehook.v1.QuarantineService.BulkDismissQuarantine
      post: /v1/quarantine:dismiss
      body: "*"
    - selector: licensehook.v1.MappingService.PutMapping
      put: /v1/mappings/{license_id}
      body: "*"
    - selector: licensehook.v1.MappingService.GetMapping
      get: /v1/mappings/{license_id}
    - selector: licensehook.v1.MappingService.ListMappings
      get: /v1/mappings
    - selector: licensehook.v1.MappingService.DeleteMapping
      delete: /v1/mappings/{license_id}
    - selector: licensehook.v1.MappingService.ImportMappings
      post: /v1/mappings:import
      body: "*"
    - selector: licensehook.v1.LicenseService.GetLicense
      get: /v1/licenses/{license_id}
    - selector: licensehook.v1.LicenseService.ListLicenses
      get: /v1/licenses
    - selector: licensehook.v1.LicenseService.Reconcile
      post: /v1/licenses/{license_id}:reconcile
      body: "*"
    - selector: licensehook.v1.LicenseService.ReconcileAll
      post: /v1/licenses:reconcile
      body: "*"
    - selector: licensehook.v1.LicenseService.RetireLicense
      post: /v1/licenses/{license_id}:retire
      body: "*"
    - selector: licensehook.v1.LicenseService.EraseLicense
      post: /v1/licenses/{license_id}:erase
      body: "*"
    - selector: licensehook.v1.OperationService.BeginOperation
      post: /v1/operations:begin
      body: "*"
    - selector: licensehook.v1.OperationService.ExtendOperation
      post: /v1/operations:extend
      body: "*"
    - selector: licensehook.v1.OperationService.FinishOperation
      post: /v1/operations:finish
      body: "*"
    - selector: licensehook.v1.OperationService.ResolveOperation
      post: /v1/operations/{id}:resolve
      body: "*"
    - selector: licensehook.v1.OperationService.RecordOperation
      post: /v1/operations:record
      body: "*"
    - selector: licensehook.v1.OperationService.DetachOperation
      post: /v1/operations/{id}:detach
      body: "*"
    - selector: licensehook.v1.OperationService.GetOperation
      get: /v1/operations/{id}
    - selector: licensehook.v1.OperationService.ListOperations
      get: /v1/operations
    - selector: licensehook.v1.StatusService.GetStatus
      get: /v1/status
    - selector: licensehook.v1.StatusService.GetStatistics
      get: /v1/statistics
    - selector: licensehook.v1.StatusService.Search
      get: /v1/search
    - selector: licensehook.v1.StatusService.GetTimeline
      get: /v1/licenses/{license_id}/timeline
    - selector: licensehook.v1.StatusService.ConfirmRestore
      post: /v1/restore:confirm
      body: "*"
    - selector: licensehook.v1.AccessService.GetCaller
      get: /v1/caller
    - selector: licensehook.v1.AccessService.SignIn
      post: /v1/caller:signIn
      body: "*"
    - selector: licensehook.v1.AccessService.SignOut
      post: /v1/caller:signOut
      body: "*"
    - selector: licensehook.v1.AccessService.CreateSignInLink
      post: /v1/caller:createSignInLink
      body: "*"
    - selector: licensehook.v1.AccessService.CreateToken
      post: /v1/tokens
      body: "*"
    - selector: licensehook.v1.AccessService.ListTokens
      get: /v1/tokens
    - selector: licensehook.v1.AccessService.ExpireToken
      post: /v1/tokens/{id}:expire
      body: "*"
    - selector: licensehook.v1.AccessService.RevokeToken
      post: /v1/tokens/{id}:revoke
      body: "*"
    - selector: licensehook.v1.AccessService.ListAudit
      get: /v1/audit
    - selector: licensehook.v1.CustomerService.GetCustomer
      get: /v1/customers/{customer_id}
    - selector: licensehook.v1.CustomerService.GetCustomerTimeline
      get: /v1/customers/{customer_id}/timeline
    - selector: licensehook.v1.CustomerService.ExportCustomer
      post: /v1/customers/{customer_id}:export
      body: "*"
    - selector: licensehook.v1.CustomerService.EraseCustomer
      post: /v1/customers/{customer_id}:erase
      body: "*"
