package auth

import (
	"slices"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// The roles of a token.
const (
	Viewer   = "viewer"
	Support  = "support"
	Worker   = "worker"
	Operator = "operator"
	Admin    = "admin"
)

// Metrics stands for GET /metrics, which is no RPC.
const Metrics = "/metrics"

// Public reports whether a method needs no token.
func Public(method string) bool {
	return slices.Contains([]string{
		grpc_health_v1.Health_Check_FullMethodName,
		grpc_health_v1.Health_List_FullMethodName,
		grpc_health_v1.Health_Watch_FullMethodName,
		grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName,
		grpc_reflection_v1alpha.ServerReflection_ServerReflectionInfo_FullMethodName,
	}, method)
}

var (
	everyone  = []string{Viewer, Support, Worker, Operator, Admin}
	viewers   = []string{Viewer, Support, Operator, Admin}
	mappers   = []string{Support, Worker, Operator, Admin}
	helpers   = []string{Support, Operator, Admin}
	workers   = []string{Worker, Operator, Admin}
	operators = []string{Operator, Admin}
	admins    = []string{Admin}
)

// policy names the roles that may call each method. A method that is missing here is denied to all.
var policy = map[string][]string{
	Metrics: viewers,

	pb.InboxService_ListEvents_FullMethodName:     viewers,
	pb.InboxService_GetEvent_FullMethodName:       viewers,
	pb.InboxService_GetEventBody_FullMethodName:   operators,
	pb.InboxService_EraseEventBody_FullMethodName: operators,

	pb.WorkService_LeaseWork_FullMethodName:        workers,
	pb.WorkService_ExtendWork_FullMethodName:       workers,
	pb.WorkService_CompleteWork_FullMethodName:     workers,
	pb.WorkService_FailWork_FullMethodName:         workers,
	pb.WorkService_HandBackWork_FullMethodName:     workers,
	pb.WorkService_ListWorkItems_FullMethodName:    viewers,
	pb.WorkService_GetWorkItem_FullMethodName:      viewers,
	pb.WorkService_ListQueues_FullMethodName:       viewers,
	pb.WorkService_RetryWorkItem_FullMethodName:    helpers,
	pb.WorkService_CancelWorkItem_FullMethodName:   operators,
	pb.WorkService_BulkRetryWork_FullMethodName:    operators,
	pb.WorkService_BulkCancelWork_FullMethodName:   operators,
	pb.WorkService_ReplayEvent_FullMethodName:      operators,
	pb.WorkService_PauseQueue_FullMethodName:       operators,
	pb.WorkService_ResumeQueue_FullMethodName:      operators,
	pb.WorkService_BackfillQueue_FullMethodName:    operators,
	pb.WorkService_BulkReplayEvents_FullMethodName: operators,
	pb.WorkService_DeleteQueue_FullMethodName:      operators,

	pb.CustomerService_GetCustomer_FullMethodName:         everyone,
	pb.CustomerService_GetCustomerTimeline_FullMethodName: viewers,
	pb.CustomerService_ExportCustomer_FullMethodName:      operators,
	pb.CustomerService_EraseCustomer_FullMethodName:       operators,

	pb.QuarantineService_ListQuarantine_FullMethodName:        viewers,
	pb.QuarantineService_GetQuarantineEntry_FullMethodName:    viewers,
	pb.QuarantineService_GetQuarantineBody_FullMethodName:     operators,
	pb.QuarantineService_EraseQuarantineBody_FullMethodName:   operators,
	pb.QuarantineService_ReleaseQuarantine_FullMethodName:     operators,
	pb.QuarantineService_DismissQuarantine_FullMethodName:     operators,
	pb.QuarantineService_BulkReleaseQuarantine_FullMethodName: operators,
	pb.QuarantineService_BulkDismissQuarantine_FullMethodName: operators,

	pb.MappingService_GetMapping_FullMethodName:     everyone,
	pb.MappingService_ListMappings_FullMethodName:   everyone,
	pb.MappingService_PutMapping_FullMethodName:     mappers,
	pb.MappingService_DeleteMapping_FullMethodName:  mappers,
	pb.MappingService_ImportMappings_FullMethodName: operators,

	pb.LicenseService_GetLicense_FullMethodName:    everyone,
	pb.LicenseService_ListLicenses_FullMethodName:  viewers,
	pb.LicenseService_Reconcile_FullMethodName:     mappers,
	pb.LicenseService_ReconcileAll_FullMethodName:  operators,
	pb.LicenseService_RetireLicense_FullMethodName: operators,
	pb.LicenseService_EraseLicense_FullMethodName:  operators,

	pb.OperationService_GetOperation_FullMethodName:     everyone,
	pb.OperationService_ListOperations_FullMethodName:   everyone,
	pb.OperationService_BeginOperation_FullMethodName:   workers,
	pb.OperationService_ExtendOperation_FullMethodName:  workers,
	pb.OperationService_FinishOperation_FullMethodName:  workers,
	pb.OperationService_ResolveOperation_FullMethodName: operators,
	pb.OperationService_DetachOperation_FullMethodName:  operators,
	pb.OperationService_RecordOperation_FullMethodName:  operators,

	pb.StatusService_GetStatus_FullMethodName:      viewers,
	pb.StatusService_GetStatistics_FullMethodName:  viewers,
	pb.StatusService_Search_FullMethodName:         viewers,
	pb.StatusService_GetTimeline_FullMethodName:    viewers,
	pb.StatusService_ConfirmRestore_FullMethodName: operators,

	pb.AccessService_GetCaller_FullMethodName:        everyone,
	pb.AccessService_SignIn_FullMethodName:           viewers,
	pb.AccessService_SignOut_FullMethodName:          everyone,
	pb.AccessService_CreateSignInLink_FullMethodName: viewers,
	pb.AccessService_ListAudit_FullMethodName:        operators,
	pb.AccessService_CreateToken_FullMethodName:      admins,
	pb.AccessService_ListTokens_FullMethodName:       admins,
	pb.AccessService_ExpireToken_FullMethodName:      admins,
	pb.AccessService_RevokeToken_FullMethodName:      admins,
}

// acrossSources are the methods that reach every source, so a token bound to one may not call them.
var acrossSources = []string{
	Metrics,
	pb.WorkService_PauseQueue_FullMethodName,
	pb.WorkService_ResumeQueue_FullMethodName,
	pb.WorkService_DeleteQueue_FullMethodName,
	pb.StatusService_ConfirmRestore_FullMethodName,
}

// renewing are the methods that make a sign-in. One that could call them would never expire.
var renewing = []string{pb.AccessService_SignIn_FullMethodName, pb.AccessService_CreateSignInLink_FullMethodName}
