package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"
)

// checkHealth asks this machine's server whether it is ready, for an image that
// has no curl. An unspecified address such as :8080 dials this machine.
//
//nolint:gosec // The operator gives the address. Its certificate names the public host, and nothing secret is sent.
func checkHealth(ctx context.Context, cfg *config) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, cfg.scheme()+"://"+cfg.listen+"/readyz", nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answered %s", response.Status)
	}
	return nil
}
