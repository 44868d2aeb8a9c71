// Package temporalui serves Temporal's own web UI, read-only. It is only a handler, so that it opens no port.
package temporalui

import (
	"io/fs"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// policy keeps the pages from reaching any other host. They restrict their own scripts further.
const policy = "default-src 'self' data: blob: 'unsafe-inline'; frame-ancestors 'self'"

// Path returns the page that lists a namespace's workflows.
func Path(namespace string) string { return "/namespaces/" + url.PathEscape(namespace) + "/workflows" }

// New returns the UI of the server behind a connection. It must be mounted at the root.
func New(conn *grpc.ClientConn, namespace string) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		DefaultNamespace:      namespace,
		DisableWriteActions:   true,
		StartWorkflowDisabled: true,
		DisableNewsFetch:      true,
		NotifyOnNewVersion:    false,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	assets, err = fs.Sub(assets, "local")
	if err != nil {
		return nil, err
	}
	pages := echo.New()
	pages.Use(confine)
	pages.GET("/api/v1/settings", api.GetSettings(settings))
	pages.GET("/api/v1/ui-extensions", api.GetUIExtensions(settings, nil))
	service := workflowservice.NewWorkflowServiceClient(conn)
	pages.GET("/api/v1"+api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(service))
	pages.Any("/api/v1/*", api.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(pages, "/")

	// Of all that the API takes by POST, only a query changes nothing.
	reading := http.NewServeMux()
	reading.Handle("GET /", pages)
	reading.Handle("POST /api/v1/namespaces/{namespace}/workflows/{workflow}/query/{query}", pages)
	return reading, route.SetUIRoutes(pages, "", assets, settings)
}

func confine(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// The gateway would pass headers on to Temporal, the dashboard's token among them.
		c.Request().Header = http.Header{"Content-Type": {echo.MIMEApplicationJSON}}
		header := c.Response().Header()
		header.Del(echo.HeaderContentSecurityPolicy)
		c.Response().Before(func() { header.Add(echo.HeaderContentSecurityPolicy, policy) })
		return next(c)
	}
}
